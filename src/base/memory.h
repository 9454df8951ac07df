/* Allocation for the tool, never the shim: running out of memory ends the process with a message. */
#pragma once

#include "format/basics.h"

#include <stdarg.h>
#include <stdlib.h>

void *cs_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *cs_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *cs_copy(const char *text) __attribute__((returns_nonnull));
char *cs_format(const char *format, ...) CS_PRINTF(1, 2) __attribute__((returns_nonnull));
char *cs_vformat(const char *format, va_list arguments) CS_PRINTF(1, 0) __attribute__((returns_nonnull));

/* Adds to a string on the heap, which may be NULL. */
void cs_append(char **text, const char *format, ...) CS_PRINTF(2, 3);

/* A growing array. Zeroed, it is empty. */
#define CS_VECTOR(type)  \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Items that lie in an array which something else owns. */
#define CS_SLICE(type) \
    struct {           \
        type *items;   \
        size_t count;  \
    }

/* Makes room for one more, and zeroes it. */
static inline __attribute__((returns_nonnull)) void *cs_vector_grow(void *items, size_t *capacity, size_t count,
                                                                    size_t size)
{
    if (CS_RARELY(!items || count == *capacity)) {
        *capacity = MAX(2 * count, 4);
        items = cs_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

/* Makes room for so many in all, which must be no fewer than it has. */
#define CS_RESERVE(vector, total) \
    ((vector).capacity = (total), (vector).items = cs_resize((vector).items, (vector).capacity, sizeof *(vector).items))

/* Adds a zeroed item and returns its address, which holds until the next one is added. */
#define CS_PUSH(vector)                                                                                           \
    ((vector).items = cs_vector_grow((vector).items, &(vector).capacity, (vector).count, sizeof *(vector).items), \
     &(vector).items[(vector).count++])

#define CS_EACH(item, vector)                                                                                      \
    for (__typeof__(*(vector).items) *(item) = (vector).items; (item) && (item) < (vector).items + (vector).count; \
         (item)++)

/* A binary search: for how many indices below count the condition holds, given that those come first. */
#define CS_PARTITION(index, count, condition)                               \
    __extension__({                                                         \
        size_t index##_low = 0;                                             \
        for (size_t index##_high = (count); index##_low < index##_high;) {  \
            size_t(index) = index##_low + (index##_high - index##_low) / 2; \
            if (condition)                                                  \
                index##_low = (index) + 1;                                  \
            else                                                            \
                index##_high = (index);                                     \
        }                                                                   \
        index##_low;                                                        \
    })

/* Most of what is sorted comes in order already, which qsort does not notice. */
static inline void cs_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    size_t in_order = 1;

    while (in_order < count && compare((char *)items + (in_order - 1) * size, (char *)items + in_order * size) <= 0)
        in_order++;
    if (in_order < count)
        qsort(items, count, size, compare);
}

#define CS_SORT(vector, compare) cs_sort((vector).items, (vector).count, sizeof *(vector).items, compare)

/* By a uint64_t in each item, largest first. Equal items keep their order. */
void cs_sort_largest_first(void *items, size_t count, size_t size, size_t offset);
#define CS_RANK(vector, field)                                                    \
    cs_sort_largest_first((vector).items, (vector).count, sizeof *(vector).items, \
                          offsetof(__typeof__(*(vector).items), field))

#define CS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
