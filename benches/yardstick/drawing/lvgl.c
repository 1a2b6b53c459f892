/* Draws cards with shadows, gradients and text on a small screen. */
#include "lvgl.h"
#include "workload.h"

enum { WIDTH = 320, HEIGHT = 240, STRIPE = 40 * WIDTH };

/* Stands for the optional layouts and decoders, which are left out. */
void lv_extra_init(void) {}

static void flush(lv_disp_drv_t *driver, const lv_area_t *area,
                  lv_color_t *pixels) {
  hash_bytes(pixels, lv_area_get_size(area) * sizeof *pixels);
  lv_disp_flush_ready(driver);
}

int main(void) {
  static lv_color_t pixels[STRIPE];
  static lv_disp_draw_buf_t buffer;
  static lv_disp_drv_t driver;
  lv_init();
  lv_disp_draw_buf_init(&buffer, pixels, NULL, STRIPE);
  lv_disp_drv_init(&driver);
  driver.hor_res = WIDTH, driver.ver_res = HEIGHT;
  driver.draw_buf = &buffer, driver.flush_cb = flush;
  lv_disp_drv_register(&driver);
  for (int i = 0; i < 6; i++) {
    lv_obj_t *card = lv_obj_create(lv_scr_act());
    lv_obj_set_pos(card, 10 + i % 3 * 104, 12 + i / 3 * 114);
    lv_obj_set_size(card, 92, 100);
    lv_obj_set_style_radius(card, 12, 0);
    lv_obj_set_style_bg_opa(card, LV_OPA_80, 0);
    lv_obj_set_style_bg_color(card, lv_palette_lighten(i, 2), 0);
    lv_obj_set_style_bg_grad_dir(card, LV_GRAD_DIR_VER, 0);
    lv_obj_set_style_border_width(card, 2, 0);
    lv_obj_set_style_shadow_width(card, 10, 0);
    lv_obj_t *label = lv_label_create(card);
    lv_obj_set_width(label, 84);
    lv_label_set_text_fmt(label, "Room %d is at %d degrees and the fan runs", i,
                          18 + i);
    lv_obj_center(label);
    lv_refr_now(NULL);
  }
  return print_hash();
}
