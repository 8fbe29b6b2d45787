// Reads a digit from a frame as a graphics interface gives it: BGRA, with padded rows, and with the
// bottom row first. The model wants upright RGB, and strides alone make the frame that.
#include <plait/c_api.h>
#include <stdio.h>
#include <string.h>

enum { side = 128, pixel_bytes = 4, pitch = side * pixel_bytes + 48, digits = 10 };
enum { blue, green, red };

static uint8_t frame[side * pitch];

/// `y` counts from the top.
static uint8_t* pixel_at(int x, int y) { return frame + (side - 1 - y) * pitch + x * pixel_bytes; }

static void fill(int left, int top, int width, int height, const uint8_t bgra[pixel_bytes]) {
  for (int y = top; y < top + height; ++y) {
    for (int x = left; x < left + width; ++x) memcpy(pixel_at(x, y), bgra, pixel_bytes);
  }
}

static void draw_a_seven(void) {
  const uint8_t paper[] = {255, 255, 255, 255};
  const uint8_t ink[] = {120, 20, 0, 255};
  fill(0, 0, side, side, paper);
  fill(28, 4, 80, 22, ink);
  for (int y = 26; y < side - 4; ++y) fill(96 - y / 2, y, 24, 1, ink);
}

static plait_status score_frame(const plait_model* model, float scores[digits]) {
  // From the top row's first red byte: down is backwards in memory, and so is red to blue.
  const DLTensor picture = {.data = pixel_at(0, 0) + red,
                            .device = {kDLCPU, 0},
                            .ndim = 3,
                            .dtype = {kDLUInt, 8, 1},
                            .shape = (int64_t[]){side, side, 3},
                            .strides = (int64_t[]){-pitch, pixel_bytes, -1}};
  const DLTensor result = {.data = scores,
                           .device = {kDLCPU, 0},
                           .ndim = 1,
                           .dtype = {kDLFloat, 32, 1},
                           .shape = (int64_t[]){digits}};
  const DLTensor* inputs[] = {&picture};
  const DLTensor* outputs[] = {&result};
  return plait_model_run_into(model, inputs, 1, outputs, 1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: plait_frame MODEL, which make_model.py writes\n");
    return 2;
  }
  draw_a_seven();
  float scores[digits];
  plait_model* model;
  plait_status status = plait_model_load(argv[1], NULL, &model);
  if (status == PLAIT_OK) status = score_frame(model, scores);
  plait_model_free(model);
  if (status != PLAIT_OK) {
    fprintf(stderr, "%s\n", plait_last_error());
    return 1;
  }

  int best = 0;
  for (int digit = 0; digit < digits; ++digit) {
    printf("%f ", scores[digit]);
    if (scores[digit] > scores[best]) best = digit;
  }
  printf("\nthe frame shows a %d\n", best);
  return 0;
}
