#include "decode/text.h"

#include <stdarg.h>
#include <stdio.h>

static void append(struct cs_text *text, const char *more)
{
    size_t length = MIN(strlen(more), sizeof text->characters - 1 - text->length);

    memcpy(text->characters + text->length, more, length);
    text->length += length;
    text->characters[text->length] = 0;
}

void cs_text_add(struct cs_text *text, const char *format, ...)
{
    char word[sizeof text->characters];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    if (*word && text->length && text->characters[text->length - 1] != '=')
        append(text, " ");
    append(text, word);
}

void cs_text_add_shape(struct cs_text *text, const char *label, const struct cs_shape *shape)
{
    char size[24];

    if (label)
        cs_text_add(text, "%s=", label);
    for (unsigned i = 0; i < MIN(shape->rank, CS_MAX_RANK); i++) {
        snprintf(size, sizeof size, i ? "x%lld" : "%lld", (long long)shape->sizes[i]);
        append(text, size);
    }
    if (!shape->rank)
        append(text, "?");
}

void cs_text_add_unusual(struct cs_text *text, const char *label, const struct cs_shape *shape, int64_t usual)
{
    for (unsigned i = 0; i < MIN(shape->rank, CS_MAX_RANK); i++)
        if (shape->sizes[i] != usual) {
            cs_text_add_shape(text, label, shape);
            return;
        }
}

void cs_text_add_name(struct cs_text *text, const char *names, int64_t index)
{
    for (int64_t i = 0; i < index && *names; i++) {
        names += strcspn(names, " ");
        names += *names == ' ';
    }
    if (index >= 0 && *names)
        cs_text_add(text, "%.*s", (int)strcspn(names, " "), names);
    else
        cs_text_add(text, "%lld", (long long)index);
}

void cs_text_add_layout(struct cs_text *text, const struct cs_shape *shape, const struct cs_shape *strides)
{
    if (shape->rank >= 4 && strides->rank == shape->rank && strides->sizes[1] == 1 && shape->sizes[1] > 1 &&
        strides->sizes[shape->rank - 1] > 1)
        cs_text_add(text, "channels-last");
}
