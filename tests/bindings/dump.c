// Usage: dump FOLDER STREAM...
// Writes what check.py expects of each stream into FOLDER/0, FOLDER/1 and so on, and prints a status and a message.
#include <stdio.h>
#include <stdlib.h>

#include "pcgc.h"

// Each field's values and then the positions, of the frames from `first` up to `end`.
static pcgc_status dump_frames(pcgc_stream *stream, pcgc_info info, int64_t first, int64_t end, FILE *out,
                               pcgc_error *error) {
    pcgc_status status = PCGC_OK;
    pcgc_buffer *buffers = calloc(info.field_count + 1, sizeof *buffers);
    for (int64_t index = first; index < end && !status; index++) {
        pcgc_frame frame;
        pcgc_get_frame(stream, index, &frame);
        for (int64_t place = 0; place <= info.field_count; place++) {
            pcgc_field field = {.size = 3 * sizeof(double)};
            int64_t number = pcgc_get_field(stream, place, &field) ? PCGC_POSITIONS : place;
            buffers[place] = (pcgc_buffer){number, malloc(field.size * frame.count), field.size * frame.count};
        }
        status = pcgc_decode(stream, index, buffers, info.field_count + 1, error);
        for (int64_t place = 0; place <= info.field_count; place++) {
            if (!status) fwrite(buffers[place].data, 1, buffers[place].size, out);
            free(buffers[place].data);
        }
    }
    free(buffers);
    return status;
}

static pcgc_status dump(pcgc_stream *stream, FILE *out, pcgc_error *error) {
    const char *types[] = {"int8",   "int16",  "int32",   "int64",   "uint8", "uint16",
                           "uint32", "uint64", "float32", "float64", "bool",  "bytes"};
    pcgc_info info;
    pcgc_field field;
    pcgc_get_info(stream, &info);
    for (int64_t place = 0; !pcgc_get_field(stream, place, &field); place++) {
        fwrite(field.name, 1, field.name_length, out);
        fprintf(out, " %s %ld\n", types[field.type], (long)field.count);
    }
    pcgc_status status = dump_frames(stream, info, 0, info.frame_count, out, error);
    return status || !info.preview_count ? status : dump_frames(stream, info, PCGC_PREVIEW, 0, out, error);
}

int main(int argc, char **argv) {
    const char *codes[] = {"ok", "not-a-stream", "damaged", "unsupported", "read", "memory", "argument"};
    for (int number = 0; number < argc - 2; number++) {
        char name[4096];
        snprintf(name, sizeof name, "%s/%d", argv[1], number);
        FILE *in = fopen(argv[number + 2], "rb"), *out = fopen(name, "wb");
        fseek(in, 0, SEEK_END);
        size_t size = ftell(in);
        char *bytes = malloc(size);
        rewind(in);
        if (fread(bytes, 1, size, in) != size) return 1;

        pcgc_stream *stream;
        pcgc_error error = {""};
        pcgc_status status = pcgc_open_memory(&stream, bytes, size, malloc, free, &error);
        if (!status) status = dump(stream, out, &error);
        printf("%s %s\n", codes[status], error.message);
        pcgc_close(stream);
        free(bytes);
        fclose(in);
        fclose(out);
    }
    return 0;
}
