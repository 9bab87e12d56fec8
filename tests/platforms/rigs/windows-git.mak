# Read in place of git's Makefile. Parsing windows.h only once makes the build several times quicker.
include Makefile

PRECOMPILED = $(filter-out compat/% xdiff/% reftable/% sha1dc/% ewah/%,$(LIB_OBJS) $(BUILTIN_OBJS))
$(PRECOMPILED): private EXTRA_CPPFLAGS += -include precompiled.h
$(PRECOMPILED): | precompiled.h.gch

precompiled.h.gch:
	echo '#include "git-compat-util.h"' >precompiled.h
	$(CC) -o $@ -x c-header $(ALL_CFLAGS) precompiled.h
