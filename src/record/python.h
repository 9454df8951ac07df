/* The calling thread's Python stack, read without the GIL and without linking libpython. A thread's frames change only
 * when that thread runs Python code, so they stand still while it is inside a CUDA call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Looks for a CPython interpreter whose layout is known, if none was found before. */
void cs_python_detect(void);

/* Whether the process has any interpreter, known or not. */
bool cs_python_present(void);

/* The id of this thread's stack, or 0 if it runs no Python code. */
uint32_t cs_python_stack(void);

/* Takes the stack only if this thread is handing work to PyTorch's autograd engine, which is quick to rule out. */
void cs_python_watch_backward(void);

/* The latest stack seen inside PyTorch's backward() or grad(), on any thread. */
uint32_t cs_python_backward_stack(void);

/* After a dlclose, which may have taken the interpreter away. */
void cs_python_check_loaded(void);

void cs_python_forget(void);
