/* Finds the SIFT features of a picture and describes them. */
#include "picture.h"
#include "vl/sift.h"

int main(void) {
  int width, height, found = 0;
  uint8_t *pixels = read_picture(&width, &height);
  float *image = malloc(width * height * sizeof *image);
  REQUIRE(image);
  for (int i = 0; i < width * height; i++)
    image[i] = pixels[i];
  VlSiftFilt *sift = vl_sift_new(width, height, -1, 3, 0);
  for (int is_done = vl_sift_process_first_octave(sift, image); !is_done;
       is_done = vl_sift_process_next_octave(sift)) {
    vl_sift_detect(sift);
    for (int i = 0; i < vl_sift_get_nkeypoints(sift); i++) {
      const VlSiftKeypoint *point = vl_sift_get_keypoints(sift) + i;
      double angles[4];
      int count = vl_sift_calc_keypoint_orientations(sift, angles, point);
      for (int angle = 0; angle < count; angle++, found++) {
        float descriptor[128] = {0};
        vl_sift_calc_keypoint_descriptor(sift, descriptor, point,
                                         angles[angle]);
        hash_bytes(descriptor, sizeof descriptor);
      }
    }
  }
  REQUIRE(found);
  return print_hash();
}
