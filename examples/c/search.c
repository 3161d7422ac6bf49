/* search INDEX MODEL PICTURE.ppm prints the id, score and path of the 20 best matches. */
#include <sketchtex/c_api.h>
#include <stdio.h>
#include <stdlib.h>

/* A real program would decode with the image library that it has already. */
static uint8_t* read_ppm(const char* path, sketchtex_image* image) {
  uint8_t* pixels = NULL;
  FILE* file = fopen(path, "rb");
  if (!file) return NULL;
  if (fscanf(file, "P6 %5d %5d 255%*c", &image->width, &image->height) == 2) {
    const size_t size = (size_t)image->width * (size_t)image->height * 3;
    if ((pixels = malloc(size))) image->size = fread(pixels, 1, size, file);
  }
  fclose(file);
  image->pixels = pixels;
  image->channels = 3;
  return pixels;
}

int main(int count, char** arguments) {
  sketchtex_image image = {0};
  uint8_t* pixels = count == 4 ? read_ppm(arguments[3], &image) : NULL;
  if (!pixels) {
    fprintf(stderr, "Usage: search INDEX MODEL PICTURE.ppm\n");
    return 2;
  }

  sketchtex_searcher* searcher = NULL;
  sketchtex_hits* hits = NULL;
  sketchtex_status status = sketchtex_open(arguments[1], arguments[2], SKETCHTEX_CPU, &searcher);
  if (status == SKETCHTEX_OK) status = sketchtex_search_image(searcher, &image, NULL, &hits);
  if (status != SKETCHTEX_OK) fprintf(stderr, "%s\n", sketchtex_last_error());
  for (size_t rank = 0; rank < sketchtex_hit_count(hits); ++rank) {
    const sketchtex_hit* hit = sketchtex_hit_at(hits, rank);
    printf("%lld %f %s%s\n", (long long)hit->id, hit->score, hit->path, hit->key);
  }
  sketchtex_free_hits(hits);
  sketchtex_close(searcher);
  free(pixels);
  return status != SKETCHTEX_OK;
}
