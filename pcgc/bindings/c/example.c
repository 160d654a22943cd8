/* Lists a scan's fields, and prints the mean of its points.
 *
 *     cc example.c -Iinclude -Llib -lpcgc -Wl,-rpath,"$PWD/lib" -o example && ./example scan.pcgc
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pcgc.h"

static int read_file(void *file, uint64_t offset, void *target, size_t size) {
    return fseek((FILE *)file, (long)offset, SEEK_SET) || fread(target, 1, size, (FILE *)file) != size;
}

static int fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 2) return fail("usage: example SCAN.pcgc");
    FILE *file = fopen(argv[1], "rb");
    if (!file || fseek(file, 0, SEEK_END)) return fail("the file cannot be read");

    pcgc_stream *stream;
    pcgc_error error;
    if (pcgc_open(&stream, read_file, file, (uint64_t)ftell(file), malloc, free, &error)) return fail(error.message);

    pcgc_info info;
    pcgc_get_info(stream, &info);
    for (int64_t index = 0; index < info.field_count; index++) {
        pcgc_field field;
        pcgc_get_field(stream, index, &field);
        printf("%s%c", field.name, index + 1 < info.field_count ? ' ' : '\n');
    }

    double sum[3] = {0, 0, 0}, points = 0;
    for (int64_t index = 0; index < info.frame_count; index++) {
        pcgc_frame frame;
        pcgc_get_frame(stream, index, &frame);
        size_t size = (size_t)frame.count * 3 * sizeof(double);
        double *positions = (double *)malloc(size);
        pcgc_buffer buffer = {PCGC_POSITIONS, positions, size};
        if (pcgc_decode(stream, index, &buffer, 1, &error)) return fail(error.message);
        for (double *p = positions; p < positions + 3 * frame.count; p += 3) {
            if (!isfinite(p[0] + p[1] + p[2])) continue; /* a hole in an organised cloud */
            sum[0] += p[0], sum[1] += p[1], sum[2] += p[2], points++;
        }
        free(positions);
    }
    printf("%.0f points around %.3f %.3f %.3f\n", points, sum[0] / points, sum[1] / points, sum[2] / points);

    pcgc_close(stream);
    fclose(file);
    return 0;
}
