"""Mends what wine gets wrong. Every Python of the imitation runs this as it starts."""

import errno
import msvcrt
import nt

ERROR_ACCESS_DENIED, FILE_ATTRIBUTE_READONLY = 5, 1

locking_of_wine, replace_of_wine = msvcrt.locking, nt.replace


def locking(descriptor, mode, size):
    """Wine leaves errno 0 for a lock that is taken, where Windows says EACCES."""
    try:
        locking_of_wine(descriptor, mode, size)
    except OSError as error:
        raise OSError(error.errno or errno.EACCES, error.strerror) from None


def replace(source, destination):
    """Wine replaces a read-only file, which Windows refuses to."""
    if nt.access(destination, nt.F_OK) and nt.lstat(destination).st_file_attributes & FILE_ATTRIBUTE_READONLY:
        raise OSError(errno.EACCES, "Access is denied", source, ERROR_ACCESS_DENIED, destination)
    replace_of_wine(source, destination)


msvcrt.locking, nt.replace = locking, replace
