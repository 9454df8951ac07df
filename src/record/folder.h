/* Folds a lane's calls into summaries in the file, once there is no room for single calls. */
#pragma once

#include "format/summary.h"

struct cs_folder;

/* Marks the file as folded, and sets aside the totals that take whatever fits nowhere else. */
void cs_folding_begin(void);
bool cs_folding_has_begun(void);
void cs_folding_forget(void);

/* Makes the folder on first use. A key_id of 0 counts the call in its API's total alone. */
void cs_folder_add(struct cs_folder **folder, uint32_t lane, uint32_t key_id, const struct cs_timed_call *call);

/* For a call that was written singly. */
void cs_folder_pass(struct cs_folder *folder, const struct cs_timed_call *call);
