package inferencex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sweeptui/results/store"
)

// A copier copies the user's git checkout of InferenceX as it is now, uncommitted edits included. Each job runs in a copy of its
// own, since InferenceX's scripts write into their checkout.
type copier struct {
	root    string                                                       // of the original
	list    func(ctx context.Context, from, to string) ([]string, error) // names the files to copy from a directory
	copying *errgroup.Group
}

// copyCheckout copies a checkout, without what git ignores, run directories, and other copies.
func copyCheckout(ctx context.Context, from, to string) error {
	return copier{root: from, list: listRepository}.copy(ctx, to)
}

// copySnapshot copies all of a snapshot: the copy that copyCheckout made when the run began.
func copySnapshot(ctx context.Context, from, to string) error {
	return copier{root: from, list: listAll}.copy(ctx, to)
}

func (c copier) copy(ctx context.Context, to string) error {
	c.copying, ctx = errgroup.WithContext(ctx)
	c.copying.SetLimit(16) // on a network file system each file is mostly waiting
	c.copying.Go(func() error { return c.directory(ctx, c.root, to) })
	if err := c.copying.Wait(); err != nil {
		return fmt.Errorf("cannot copy the checkout: %w", err)
	}
	return nil
}

func (c copier) directory(ctx context.Context, dir, into string) error {
	if err := os.MkdirAll(into, 0o777); err != nil {
		return err
	}
	names, err := c.list(ctx, dir, into)
	if err != nil {
		return err
	}
	excluded := map[string]bool{}
	for _, name := range names {
		if isSweeptuiDir(dir, filepath.Dir(name), excluded) {
			continue
		}
		from := filepath.Join(dir, name)
		to := filepath.Join(into, name)
		info, err := os.Lstat(from)
		switch {
		case errors.Is(err, fs.ErrNotExist): // deleted, and not yet committed
			continue
		case err != nil: // returned below
		case info.IsDir() && isSweeptuiDir(dir, filepath.Clean(name), excluded): // not copied
		case info.IsDir():
			err = c.directory(ctx, from, to)
		case info.Mode().IsRegular():
			c.copying.Go(func() error { return copyFile(from, to, info.Mode().Perm()|0o200) }) // writable by its owner
		case info.Mode().Type() == fs.ModeSymlink:
			err = c.link(from, to)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// isSweeptuiDir reports whether a directory below root is, or lies in, a run or a directory of copies of the checkout, whose
// name starts with copiesPrefix. known caches the answers.
func isSweeptuiDir(root, dir string, known map[string]bool) bool {
	excluded, seen := known[dir]
	if !seen && dir != "." {
		excluded = strings.HasPrefix(filepath.Base(dir), copiesPrefix) || store.IsRun(filepath.Join(root, dir)) || isSweeptuiDir(root, filepath.Dir(dir), known)
		known[dir] = excluded
	}
	return excluded
}

func listAll(_ context.Context, from, _ string) (names []string, err error) {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// listRepository lists the files to copy from a directory. If the directory is a git repository, it makes the copy one too.
// Otherwise git commands that a job runs in the copy would find the user's own repository, further up.
func listRepository(ctx context.Context, from, to string) ([]string, error) {
	if _, err := os.Lstat(filepath.Join(from, ".git")); err != nil {
		return listAll(ctx, from, to)
	}
	if _, err := git(ctx, to, "clone", "--quiet", "--shared", "--no-checkout", "--template=", from, "."); err != nil {
		return nil, err
	}
	if _, err := git(ctx, to, "reset", "--quiet"); err != nil {
		return nil, err
	}
	listing, err := git(ctx, from, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	return slices.Compact(strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })), err // a file in conflict is listed three times
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	// Inside a git hook these variables would lead every command to the user's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		err = fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// link copies a symbolic link. A link into the checkout will point into the copy; any other keeps its target.
func (c copier) link(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(from), target)
	}
	if within(c.root, target) {
		target, _ = filepath.Rel(filepath.Dir(from), target) // both are absolute
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
}

func within(dir, path string) bool { return strings.HasPrefix(path+"/", dir+"/") }
