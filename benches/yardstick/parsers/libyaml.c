// Passes the events of standard input from a parser to an emitter, repeatedly.
#include "workload.h"
#include "yaml.h"

int main(void) {
  static uint8_t text[4096], copy[4096];
  size_t size = fread(text, 1, sizeof text, stdin), copied;
  for (int width = 40; width < 80; width++) {
    yaml_parser_t parser;
    yaml_emitter_t emitter;
    REQUIRE(yaml_parser_initialize(&parser));
    REQUIRE(yaml_emitter_initialize(&emitter));
    yaml_parser_set_input_string(&parser, text, size);
    yaml_emitter_set_output_string(&emitter, copy, sizeof copy, &copied);
    yaml_emitter_set_width(&emitter, width);
    for (int is_done = 0; !is_done;) {
      yaml_event_t event;
      REQUIRE(yaml_parser_parse(&parser, &event));
      is_done = event.type == YAML_STREAM_END_EVENT;
      REQUIRE(yaml_emitter_emit(&emitter, &event));
    }
    yaml_parser_delete(&parser);
    yaml_emitter_delete(&emitter);
    hash_bytes(copy, copied);
  }
  return print_hash();
}
