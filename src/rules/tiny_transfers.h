#pragma once

#include "setup/model.h"

/* How much of an entry would go if the tiny copies did. */
uint64_t cs_tiny_copies_part(const struct cs_model *model, const struct cs_entry *entry);
