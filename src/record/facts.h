#pragma once

/* Writes what a report needs to know about the process: its command, host, rank and some of its environment. */
void cs_record_process_facts(char *const *arguments);
