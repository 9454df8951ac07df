/* A map from 64-bit hashes to positions in some vector. Zeroed, it is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CS_NONE SIZE_MAX

struct cs_map {
    struct cs_map_entry *entries;
};

/* CS_NONE if the key is not there. */
size_t cs_map_get(const struct cs_map *map, uint64_t key);
void cs_map_put(struct cs_map *map, uint64_t key, size_t value);

/* The key's value, which is set to next if the key is new. */
size_t cs_map_intern(struct cs_map *map, uint64_t key, size_t next);

size_t cs_map_count(const struct cs_map *map);
void cs_map_free(struct cs_map *map);
