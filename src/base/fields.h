/* Reading the fields of JSON. One that is absent or null reads as 0 or as empty text. */
#pragma once

#include "base/words.h"

#include <jansson.h>

static inline double cs_number(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

static inline uint64_t cs_count(const json_t *object, const char *name)
{
    return cs_whole(cs_number(object, name));
}

static inline const char *cs_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}

static inline bool cs_has(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);

    return value && !json_is_null(value) && !json_is_false(value);
}

#define CS_SECONDS(object, name) CS_TIME(cs_number(object, name) * 1e9)

/* The outer loop only declares the position, so that break ends the whole. */
#define CS_EACH_ROW(row, array)                                          \
    for (size_t row##_at = 0; row##_at != SIZE_MAX; row##_at = SIZE_MAX) \
        for (json_t * (row); ((row) = json_array_get(array, row##_at)); row##_at++)
