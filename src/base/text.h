/* Text from the user's program, which may be any bytes. */
#pragma once

#include <stddef.h>

/* A copy that is valid UTF-8 and cannot steer a terminal: other bytes are spelled as \x1b. */
char *cs_printable(const char *bytes, size_t length);

#define CS_ESCAPE_BYTES 4

/* The same, where there is room for CS_ESCAPE_BYTES for each byte, and one more. Returns the end, past the zero. */
char *cs_put_printable(char *out, const char *bytes, size_t length);

/* A copy without a byte order mark or other invisible characters, or NULL if the bytes are not UTF-8. */
char *cs_without_marks(const char *bytes, size_t length);

/* How many of the text's bytes fit in so many columns of a terminal, and in used, how many columns they take. */
size_t cs_text_fit(const char *text, size_t columns, size_t *used);

size_t cs_text_width(const char *text);
