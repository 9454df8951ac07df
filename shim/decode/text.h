/* Builds a description in a fixed buffer. What does not fit is dropped. */
#pragma once

#include "format/basics.h"

#include <stdbool.h>

#define CS_MAX_RANK 8

struct cs_text {
    size_t length;
    char characters[320];
};

struct cs_shape {
    unsigned rank;
    int64_t sizes[CS_MAX_RANK];
};

/* Adds a word, with a space before it unless it is the first or follows an equals sign. */
void cs_text_add(struct cs_text *text, const char *format, ...) CS_PRINTF(2, 3);

/* As label=2x3x4. */
void cs_text_add_shape(struct cs_text *text, const char *label, const struct cs_shape *shape);

/* The same, unless every size is usual. */
void cs_text_add_unusual(struct cs_text *text, const char *label, const struct cs_shape *shape, int64_t usual);

/* The name at this index in a list of names with spaces between them, or else the number. */
void cs_text_add_name(struct cs_text *text, const char *names, int64_t index);

/* Says so if the channels lie innermost in memory. */
void cs_text_add_layout(struct cs_text *text, const struct cs_shape *shape, const struct cs_shape *strides);

#define CS_CUDNN_TYPES "f32 f64 f16 i8 i32 i8x4 u8 u8x4 i8x32 bf16 i64 bool e4m3 e5m2 f32 e8m0 e2m1 i4 u4 u32 c64 c128"
#define CS_CUDA_TYPES                                                                                               \
    "f32 f64 f16 i8 c64 c128 c32 ci8 u8 cu8 i32 ci32 u32 cu32 bf16 cbf16 i4 ci4 u4 cu4 i16 ci16 u16 cu16 i64 ci64 " \
    "u64 cu64 e4m3 e5m2 e8m0 e2m3 e3m2 e2m1"
