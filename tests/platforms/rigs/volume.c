/*
 * A FUSE volume that treats names as APFS does. It keeps them as they were given, compares them without
 * Unicode normalisation, and refuses those that are not UTF-8. Everything else goes to a backing folder.
 *
 *     volume folding|sensitive BACKING MOUNTPOINT
 *
 * A folding volume also compares names without case.
 */
#define FUSE_USE_VERSION 31
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

typedef struct fuse_file_info file_info;

static const char *backing;
static utf8proc_option_t ignored = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_DECOMPOSE;

/* What all spellings of a name have in common, or NULL if it is not UTF-8. The caller frees it. */
static char *key_of(const char *name)
{
	utf8proc_uint8_t *key;
	return utf8proc_map((const utf8proc_uint8_t *)name, 0, &key, ignored) < 0 ? NULL : (char *)key;
}

static bool is_utf8(const char *path)
{
	char *key = key_of(path);
	bool is_valid = key != NULL;
	free(key);
	return is_valid;
}

/* Adds a name to a folder's path, in the spelling that the folder has for it, if any. */
static void append(char *path, const char *name)
{
	char *end = path + strlen(path), *wanted = key_of(name);
	DIR *folder = wanted ? opendir(path) : NULL;
	struct stat info;

	sprintf(end, "/%s", name);
	bool is_found = lstat(path, &info) == 0;
	for (struct dirent *entry; folder && !is_found && (entry = readdir(folder));) {
		char *key = key_of(entry->d_name);
		is_found = key && strcmp(key, wanted) == 0;
		if (is_found)
			strcpy(end + 1, entry->d_name);
		free(key);
	}
	if (folder)
		closedir(folder);
	free(wanted);
}

static char *resolve(const char *path, char *found)
{
	char names[PATH_MAX], *rest;
	struct stat info;

	sprintf(found, "%s%s", backing, path);
	if (lstat(found, &info) == 0)
		return found;
	snprintf(names, sizeof names, "%s", path);
	strcpy(found, backing);
	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		append(found, name);
	return found;
}

/* Where a path is in the backing folder. It lasts until the end of the block, and another spelling may be longer. */
#define BACKED(path) resolve(path, (char[4 * PATH_MAX]){0})

static int result(ssize_t returned)
{
	return returned < 0 ? -errno : returned;
}

static int opened(int descriptor, file_info *file)
{
	file->fh = descriptor;
	return descriptor < 0 ? -errno : 0;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->use_ino = config->hard_remove = config->nullpath_ok = 1;
	/* The kernel takes two spellings for two files, so it must remember nothing of either. */
	config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
	return NULL;
}

static int on_getattr(const char *path, struct stat *info, file_info *file)
{
	return result(file ? fstat(file->fh, info) : lstat(BACKED(path), info));
}

static int on_readlink(const char *path, char *target, size_t size)
{
	int length = result(readlink(BACKED(path), target, size - 1));
	if (length < 0)
		return length;
	target[length] = '\0';
	return 0;
}

static int on_open(const char *path, file_info *file)
{
	return opened(open(BACKED(path), file->flags), file);
}

static int on_create(const char *path, mode_t mode, file_info *file)
{
	return is_utf8(path) ? opened(open(BACKED(path), file->flags, mode), file) : -EILSEQ;
}

static int on_readdir(const char *path, void *listing, fuse_fill_dir_t fill, off_t offset, file_info *file,
		      enum fuse_readdir_flags flags)
{
	DIR *folder = fdopendir(dup(file->fh));
	if (!folder)
		return -errno;
	rewinddir(folder);
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct stat info = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
		fill(listing, entry->d_name, &info, 0, 0);
	}
	return result(closedir(folder));
}

static int on_mknod(const char *path, mode_t mode, dev_t device)
{
	return is_utf8(path) ? result(mknod(BACKED(path), mode, device)) : -EILSEQ;
}

static int on_mkdir(const char *path, mode_t mode)
{
	return is_utf8(path) ? result(mkdir(BACKED(path), mode)) : -EILSEQ;
}

static int on_unlink(const char *path)
{
	return result(unlink(BACKED(path)));
}

static int on_rmdir(const char *path)
{
	return result(rmdir(BACKED(path)));
}

static int on_symlink(const char *target, const char *path)
{
	return is_utf8(path) ? result(symlink(target, BACKED(path))) : -EILSEQ;
}

static int on_link(const char *old, const char *new)
{
	return is_utf8(new) ? result(link(BACKED(old), BACKED(new))) : -EILSEQ;
}

/* A file can be renamed to another spelling of its own name. One that replaces another file gets that file's. */
static int on_rename(const char *old, const char *new, unsigned flags)
{
	char *source = BACKED(old), *destination = BACKED(new);

	if (!is_utf8(new))
		return -EILSEQ;
	if (strcmp(source, destination) == 0)
		strcpy(strrchr(destination, '/'), strrchr(new, '/'));
	return result(renameat2(AT_FDCWD, source, AT_FDCWD, destination, flags));
}

static int on_chmod(const char *path, mode_t mode, file_info *file)
{
	return result(file ? fchmod(file->fh, mode) : chmod(BACKED(path), mode));
}

static int on_chown(const char *path, uid_t user, gid_t group, file_info *file)
{
	return result(file ? fchown(file->fh, user, group) : lchown(BACKED(path), user, group));
}

static int on_truncate(const char *path, off_t size, file_info *file)
{
	return result(file ? ftruncate(file->fh, size) : truncate(BACKED(path), size));
}

static int on_utimens(const char *path, const struct timespec times[2], file_info *file)
{
	return result(file ? futimens(file->fh, times) : utimensat(AT_FDCWD, BACKED(path), times, AT_SYMLINK_NOFOLLOW));
}

static int on_read(const char *path, char *data, size_t size, off_t offset, file_info *file)
{
	return result(pread(file->fh, data, size, offset));
}

static int on_write(const char *path, const char *data, size_t size, off_t offset, file_info *file)
{
	return result(pwrite(file->fh, data, size, offset));
}

static int on_statfs(const char *path, struct statvfs *info)
{
	return result(statvfs(backing, info));
}

static int on_release(const char *path, file_info *file)
{
	return result(close(file->fh));
}

static const struct fuse_operations operations = {
	.init = on_init,
	.getattr = on_getattr,
	.readlink = on_readlink,
	.open = on_open,
	.opendir = on_open,
	.create = on_create,
	.readdir = on_readdir,
	.mknod = on_mknod,
	.mkdir = on_mkdir,
	.unlink = on_unlink,
	.rmdir = on_rmdir,
	.symlink = on_symlink,
	.link = on_link,
	.rename = on_rename,
	.chmod = on_chmod,
	.chown = on_chown,
	.truncate = on_truncate,
	.utimens = on_utimens,
	.read = on_read,
	.write = on_write,
	.statfs = on_statfs,
	.release = on_release,
	.releasedir = on_release,
};

int main(int argc, char **argv)
{
	if (argc != 4 || !(backing = realpath(argv[2], NULL))) {
		fputs("usage: volume folding|sensitive BACKING MOUNTPOINT\n", stderr);
		return 2;
	}
	if (strcmp(argv[1], "folding") == 0)
		ignored |= UTF8PROC_CASEFOLD;
	umask(0);
	char *arguments[] = {argv[0], argv[3], NULL};
	return fuse_main(2, arguments, &operations, NULL);
}
