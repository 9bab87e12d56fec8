/* Git composes names with the iconv of macOS. That of glibc has no UTF-8-MAC, so utf8proc stands in for it. */
#include <utf8proc.h>

static char *composed(const char *name)
{
	return (char *)utf8proc_NFC((const utf8proc_uint8_t *)name);
}

static size_t compose(iconv_t unused, iconv_ibp *in, size_t *in_left, char **out, size_t *out_left)
{
	char *name = composed(*in);
	if (!name) {
		errno = EILSEQ;
		return -1;
	}
	strlcpy(*out, name, *out_left);
	free(name);
	*in_left = errno = 0;
	return 0;
}

#define iconv compose
#define iconv_open(to, from) ((iconv_t)1)
#define iconv_close(converter) 0
#define reencode_string_iconv(in, size, converter, bom, out_size) composed(in)
