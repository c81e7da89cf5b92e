package formats

import (
	"errors"
	"io"
	"syscall"
)

// A regularFile is a bare file descriptor. An [os.File] also registers with the poller and
// the garbage collector, which for a folder of small results costs as much as reading them.
type regularFile int

func openRegular(path string) (io.ReadCloser, error) {
	for {
		// O_NONBLOCK has no effect on a regular file. It prevents a hang if the file was replaced by a pipe after it was listed.
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			return regularFile(fd), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, err
		}
	}
}

func (f regularFile) Read(into []byte) (int, error) {
	for {
		n, err := syscall.Read(int(f), into)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			return 0, err
		case n == 0 && len(into) > 0:
			return 0, io.EOF
		}
		return n, nil
	}
}

func (f regularFile) Close() error { return syscall.Close(int(f)) }
