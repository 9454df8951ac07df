#pragma once

/* The rank that a launcher gave this process, or NULL. */
const char *cs_rank_from_environment(void);

/* Writes what a report needs to know about the process: its command, host, rank and some of its environment. */
void cs_record_process_facts(char *const *arguments);

/* At exit. Nothing else would show that a copy of the file had been cut between two chunks. */
void cs_record_size(void);
