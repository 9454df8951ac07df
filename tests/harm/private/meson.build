shared_library('private', 'private.c')
