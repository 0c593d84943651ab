package time

import (
	"syscall"
	_ "unsafe" // For go:linkname.
)

//go:linkname toolbayNoteOwnValue runtime.toolbayNoteOwnValue
func toolbayNoteOwnValue()

//toolbay:replace func Now(
func Now() Time {
	toolbayNoteOwnValue()
	return NowOriginal()
}

// Every timer and ticker gets its moment here. In a copy, that moment may have passed before the call began.
//
//toolbay:replace func when(
func when(delay Duration) int64 {
	toolbayNoteOwnValue()
	return whenOriginal(delay)
}

// The package calls this when Local is first used. A wrong setting ends the call, since any time would be a guess.
//
//toolbay:replace func initLocal(
func initLocal() {
	local := toolbayUsersZone()
	if local == nil {
		setting, _ := syscall.Getenv("TZ")
		message := "TZ is " + quote(setting) + ", which is not a time zone; set it to a name such as Europe/Paris\n"
		syscall.Write(syscall.Stderr, []byte(message))
		syscall.Exit(1)
	}
	localLoc = *local
	localLoc.name = "Local"
}

// toolbayLoadLocal spares each copy of this instance the search for its zone.
func toolbayLoadLocal() {
	if toolbayUsersZone() != nil {
		localOnce.Do(initLocal)
	}
}

// toolbayUsersZone is nil if TZ is wrong. Without TZ, the host may tell the machine's zone.
func toolbayUsersZone() *Location {
	if setting, isSet := syscall.Getenv("TZ"); isSet {
		return toolbayZone(setting)
	}
	setting, _ := syscall.Getenv("TOOLBAY_TIME_ZONE")
	if machines := toolbayZone(setting); machines != nil {
		return machines
	}
	return &utcLoc
}

// toolbayZone reads an IANA name or a POSIX rule.
func toolbayZone(setting string) *Location {
	if setting != "" && setting[0] == ':' {
		setting = setting[1:]
	}
	if setting == "" || setting == "UTC" {
		return &utcLoc
	}
	if data, err := loadFromEmbeddedTZData(setting); err == nil {
		if named, err := LoadLocationFromTZData(setting, []byte(data)); err == nil {
			return named
		}
	}
	name, offset, _, _, isSummerTime, isRule := tzset(setting, alpha, 0)
	if !isRule {
		return nil
	}
	// A rule applies from a location's last transition on.
	return &Location{zone: []zone{{name, offset, isSummerTime}}, tx: []zoneTrans{{when: alpha}}, extend: setting}
}
