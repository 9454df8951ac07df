/* What a rule is made of. */
#pragma once

#include "base/words.h"
#include "rules/claims.h"
#include "rules/setup_sum.h"
#include "rules/thresholds.h"

#define CS_NO_RULE(constant, function, name)
#define CS_DECLARE(constant, function, name) void cs_find_##function(struct cs_diagnosis *diagnosis);
CS_RULES(CS_DECLARE, CS_NO_RULE)
#undef CS_DECLARE

void cs_find_notes(struct cs_diagnosis *diagnosis);
