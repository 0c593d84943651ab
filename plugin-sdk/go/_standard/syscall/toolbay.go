package syscall

import _ "unsafe" // For go:linkname.

//go:linkname toolbayNoteOwnValue runtime.toolbayNoteOwnValue
func toolbayNoteOwnValue()

var toolbayFoldersAreStale bool

// toolbayForgetFolders makes a copy of this instance ask for its own folders, when it first uses a path.
func toolbayForgetFolders() {
	preopens = nil
	toolbayFoldersAreStale = true
	if toolbayStartsInFirstFolder {
		cwd = ""
	}
}

// As this package does when it starts, a copy begins in its first folder unless PWD names another.
var toolbayStartsInFirstFolder bool

func init() {
	folder, _ := Getenv("PWD")
	toolbayStartsInFirstFolder = folder == ""
}

func toolbayUseFolders() {
	toolbayNoteOwnValue()
	if !toolbayFoldersAreStale {
		return
	}
	// The granted folders follow the three standard streams, with no gap.
	var folders []opendir
	var status prestat
	for descriptor := int32(3); fd_prestat_get(descriptor, &status) == 0; descriptor++ {
		name := make([]byte, status.dir.prNameLen)
		if errno := fd_prestat_dir_name(descriptor, &name[0], status.dir.prNameLen); errno != 0 {
			panic("cannot read the name of a granted folder: " + errno.Error())
		}
		folders = append(folders, opendir{fd: descriptor, name: string(name)})
	}
	preopens = folders
	toolbayFoldersAreStale = false
	if cwd == "" && len(folders) > 0 {
		cwd = folders[0].name
	}
}

//toolbay:replace func preparePath(
func preparePath(path string) (int32, *byte, size) {
	toolbayUseFolders()
	return preparePathOriginal(path)
}

//toolbay:replace func Getwd(
func Getwd() (string, error) {
	toolbayUseFolders()
	return GetwdOriginal()
}

//toolbay:replace func Chdir(
func Chdir(path string) error {
	toolbayUseFolders()
	return ChdirOriginal(path)
}

//toolbay:replace func Gettimeofday(
func Gettimeofday(value *Timeval) error {
	toolbayNoteOwnValue()
	return GettimeofdayOriginal(value)
}

// This is the source of crypto/rand.
//
//toolbay:replace func RandomGet(
func RandomGet(bytes []byte) error {
	toolbayNoteOwnValue()
	return RandomGetOriginal(bytes)
}
