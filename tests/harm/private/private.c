/* A library that only a plugin's own RUNPATH leads to. */
const int private_library = 1;
