// Package types has the generic WIT types that the generated bindings name.
package types

// The cases of an Option and of a Result.
const (
	OptionNone, OptionSome uint8 = 0, 1
	ResultOk, ResultErr    uint8 = 0, 1
)

// Unit is a result's missing payload.
type Unit struct{}

// Tuple2 is a tuple of two.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

// Option is a value, or nothing.
type Option[T any] struct {
	tag   uint8
	value T
}

func Some[T any](value T) Option[T] { return Option[T]{OptionSome, value} }
func None[T any]() Option[T]        { return Option[T]{} }

func (o Option[T]) Tag() uint8 { return o.tag }

// Some is the value, or its type's zero.
func (o Option[T]) Some() T { return o.value }

// Result is a value, or an error.
type Result[T, E any] struct {
	tag   uint8
	value T
	err   E
}

func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{tag: ResultOk, value: value} }
func Err[T, E any](err E) Result[T, E]  { return Result[T, E]{tag: ResultErr, err: err} }

func (r Result[T, E]) Tag() uint8   { return r.tag }
func (r Result[T, E]) Failed() bool { return r.tag == ResultErr }
func (r Result[T, E]) Ok() T        { return r.value }
func (r Result[T, E]) Err() E       { return r.err }
