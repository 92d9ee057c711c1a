package jsontree

import "iter"

// Kind is the value's first byte, or 0 if it is absent.
func (v Value) Kind() byte {
	if v == nil {
		return 0
	}
	return v[0].Raw[0]
}

// Children yields an object's members or an array's items.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := 1; i < len(v); i += int(v[i].Size) {
			if !yield(v[i : i+int(v[i].Size)]) {
				return
			}
		}
	}
}

// Get returns the last member of that name, as JSON parsers do. Null is absent.
func (v Value) Get(name string) (found Value) {
	for member := range v.Children() {
		if string(member[0].Name) == name {
			found = member
		}
	}
	if found.Kind() == 'n' {
		return nil
	}
	return found
}

// First returns the first of the named members that is present.
func (v Value) First(names ...string) Value {
	for _, name := range names {
		if member := v.Get(name); member != nil {
			return member
		}
	}
	return nil
}

// Bytes returns a string's text, and nothing for any other value.
func (v Value) Bytes() []byte {
	if v.Kind() != '"' {
		return nil
	}
	return v[0].Text
}

// Str is Bytes as a string.
func (v Value) Str() string { return string(v.Bytes()) }

// Empty reports whether v is absent, null, "", [] or {}.
func (v Value) Empty() bool {
	return v == nil || v.Kind() == 'n' || len(v) == 1 && len(v[0].Text) == 0
}

// Raw returns the value's bytes.
func (v Value) Raw() []byte {
	if v == nil {
		return nil
	}
	return v[0].Raw
}

// Is reports whether the value has any of the flags.
func (v Value) Is(flags Flags) bool { return v != nil && v[0].Flags&flags != 0 }
