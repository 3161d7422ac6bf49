/* sketchtex for C, and for any language that can call it.
 *
 * A function that can fail returns a status, and sketchtex_last_error() then says why. Nothing here
 * exits, aborts or prints. Any number of threads may use one searcher, or read one list of hits. */
#ifndef SKETCHTEX_C_API_H
#define SKETCHTEX_C_API_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define SKETCHTEX_API __attribute__((visibility("default")))
#else
#define SKETCHTEX_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sketchtex_status {
  SKETCHTEX_OK = 0,
  SKETCHTEX_BAD_ARGUMENT = 1, /* a null pointer, a wrong size or an unknown constant */
  SKETCHTEX_FAILED = 2,       /* a missing model, a damaged index or a blank query, say */
  SKETCHTEX_OUT_OF_MEMORY = 3
} sketchtex_status;

enum { SKETCHTEX_CPU = 0, SKETCHTEX_CUDA = 1 };
enum { SKETCHTEX_AUTO = 0, SKETCHTEX_SKETCH = 1, SKETCHTEX_PHOTO = 2 };

typedef struct sketchtex_searcher sketchtex_searcher;
typedef struct sketchtex_hits sketchtex_hits;

/* Packed 8-bit grey, RGB or RGBA. `size` is in bytes, and must be width * height * channels. */
typedef struct sketchtex_image {
  const uint8_t* pixels;
  size_t size;
  int32_t width, height, channels;
} sketchtex_image;

/* `count` points, as x and y by turns, in any unit, with y downwards. */
typedef struct sketchtex_stroke {
  const float* points;
  size_t count;
} sketchtex_stroke;

/* Zero in any field asks for the default, and a null pointer for all of them. */
typedef struct sketchtex_options {
  size_t k; /* 20 by default */
  int32_t kind, exact, any_angle, ungrouped;
  const uint8_t* colour; /* red, green and blue, to favour */
  const char* const* tags;
  size_t tag_count;
} sketchtex_options;

/* Its pointers last until its list is freed. One of `path` and `key` is empty. */
typedef struct sketchtex_hit {
  int64_t id;
  const char *path, *key;
  float score, angle, box[4];
  const float* layers;
  size_t layer_count;
} sketchtex_hit;

SKETCHTEX_API const char* sketchtex_version(void);

/* About this thread's last failure. It lasts until the thread's next one. */
SKETCHTEX_API const char* sketchtex_last_error(void);

/* `model` is the folder that `sketchtex bundle` wrote. On failure, *searcher is null. */
SKETCHTEX_API sketchtex_status sketchtex_open(const char* index, const char* model, int32_t device,
                                              sketchtex_searcher** searcher);
SKETCHTEX_API void sketchtex_close(sketchtex_searcher* searcher);
SKETCHTEX_API sketchtex_status sketchtex_size(const sketchtex_searcher* searcher, size_t* images);

/* Each search sees the index's newest state. On failure, *hits is null. */
SKETCHTEX_API sketchtex_status sketchtex_search_image(const sketchtex_searcher* searcher,
                                                      const sketchtex_image* image,
                                                      const sketchtex_options* options,
                                                      sketchtex_hits** hits);
SKETCHTEX_API sketchtex_status sketchtex_search_strokes(const sketchtex_searcher* searcher,
                                                        const sketchtex_stroke* strokes,
                                                        size_t count,
                                                        const sketchtex_options* options,
                                                        sketchtex_hits** hits);

/* Best first; null past the last. */
SKETCHTEX_API const sketchtex_hit* sketchtex_hit_at(const sketchtex_hits* hits, size_t rank);
SKETCHTEX_API size_t sketchtex_hit_count(const sketchtex_hits* hits);
SKETCHTEX_API void sketchtex_free_hits(sketchtex_hits* hits);

/* Each writes a grey image of the photo's size; `size` must be width * height. */
SKETCHTEX_API sketchtex_status sketchtex_saliency(const sketchtex_image* photo, uint8_t* out,
                                                  size_t size);
SKETCHTEX_API sketchtex_status sketchtex_pseudo_sketch(const sketchtex_image* photo, uint8_t* out,
                                                       size_t size);

#ifdef __cplusplus
}
#endif

#endif
