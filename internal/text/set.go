package text

// Set holds each of a list's items, so that to find one does not cost more in a longer list.
func Set[T comparable](list []T) map[T]bool {
	set := map[T]bool{}
	for _, item := range list {
		set[item] = true
	}
	return set
}
