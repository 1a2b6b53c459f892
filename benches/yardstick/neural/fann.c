/* Trains a network to continue runs of pixels, and runs it on the next ones. */
#include "floatfann.h"
#include "workload.h"

int main(void) {
  enum { INPUTS = 48, HIDDEN = 32, OUTPUTS = 4, RUN = INPUTS + OUTPUTS };
  struct fann *network = fann_create_standard(3, INPUTS, HIDDEN, OUTPUTS);
  REQUIRE(network);
  fann_set_activation_function_hidden(network, FANN_SIGMOID_SYMMETRIC_STEPWISE);
  for (unsigned i = 0; i < network->total_connections; i++)
    network->weights[i] = ((int)(next_random() % 256) - 128) / 1024.0f;
  REQUIRE(scanf("P5 %*d %*d 255%*c") == 0);
  for (uint8_t pixels[RUN]; fread(pixels, RUN, 1, stdin);) {
    float values[RUN];
    for (int i = 0; i < RUN; i++)
      values[i] = pixels[i] / 256.0f;
    hash_bytes(fann_run(network, values), OUTPUTS * sizeof(float));
    fann_train(network, values, values + INPUTS);
  }
  return print_hash();
}
