package budget

import (
	"reflect"
	"strings"
	"time"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// mapCost is what even a map of one entry takes.
const mapCost = 384

// recentStrings is how many strings a measurer remembers.
const recentStrings = 128

// measurer has the strings that it has lately counted, since a listing repeats most of its strings.
type measurer map[string]string

// measure returns the bytes that a decoded value refers to, after making it as small as it can be. It cuts
// overlong text in the value's fields and lists, since those reach status, events and logs.
func (m measurer) measure(v reflect.Value) (bytes int) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() == 0 || v.CanSet() && m.share(v) {
			return 0
		}
		return (v.Len() + 15) &^ 15
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() && v.Type() != reflect.TypeFor[*time.Location]() {
			return int(v.Elem().Type().Size()) + m.measure(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			bytes += m.measure(v.Field(i))
		}
	case reflect.Slice:
		if v.Cap() > v.Len() && v.CanSet() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		bytes = v.Cap() * int(v.Type().Elem().Size())
		for i := range v.Len() {
			bytes += m.measure(v.Index(i))
		}
	case reflect.Map:
		if !v.IsNil() {
			bytes = mapCost
		}
		for key, value := range v.Seq2() {
			bytes += 2*int(key.Type().Size()+value.Type().Size()) + m.measure(key) + m.measure(value)
		}
	default:
	}
	return bytes
}

// share reports whether a string could be replaced by an equal one that has been counted.
func (m measurer) share(v reflect.Value) bool {
	if v.Len() > FieldBytes {
		v.SetString(strings.Clone(outcome.Shorten(v.String(), FieldBytes)))
	}
	if known, found := m[v.String()]; found {
		v.SetString(known)
		return true
	}
	if len(m) == recentStrings {
		clear(m)
	}
	m[v.String()] = v.String()
	return false
}
