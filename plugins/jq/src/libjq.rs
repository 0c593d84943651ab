//! The border with jq's C library, and the plugin's only `unsafe` code. `build/changes.rs` says why jq calls each
//! `plugin_` function.
//!
//! Most of jq's functions consume the values that they are given, which is what passing a [`Value`] does in Rust. The
//! few that only look at a value take its `Bits`. Those declared `safe` check what they are given.

use crate::characters::CharacterCounter;
use crate::date_format::format_date;
use crate::recent::Recent;
use crate::rounding;
use crate::window::Window;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::rc::Rc;
use std::{ptr, slice};

/// jq's stack doubles as it grows. Past this size, the filter is taken to recurse without end.
const MAX_STACK_BYTES: usize = 40 << 20;
/// The same limit as jq's own program sets, which keeps a pattern from overflowing the stack.
const MAX_PATTERN_DEPTH: c_uint = 1024;
const KIND_INVALID: c_int = 0;
const KIND_STRING: c_int = 5;
const KIND_ARRAY: c_int = 6;

/// The layout of C's `jv`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Bits(u8, u8, u16, c_int, u64);

/// One counted reference to a JSON value, or to jq's "invalid", which marks an error or an end.
#[repr(transparent)]
pub struct Value(Bits);

type Opaque = *mut c_void;

unsafe extern "C" {
    safe fn jv_null() -> Value;
    safe fn jv_number(number: f64) -> Value;
    safe fn jv_array() -> Value;
    safe fn jv_invalid() -> Value;
    safe fn jv_array_append(array: Value, item: Value) -> Value;
    safe fn jv_object() -> Value;
    safe fn jv_object_set(object: Value, key: Value, value: Value) -> Value;
    safe fn jv_invalid_has_msg(invalid: Value) -> c_int;
    safe fn jv_invalid_get_msg(invalid: Value) -> Value;
    fn jv_string_length_bytes(string: Value) -> c_int;
    fn jv_array_length(array: Value) -> c_int;
    fn jv_array_get(array: Value, index: c_int) -> Value;
    fn jv_copy(value: Bits) -> Value;
    fn jv_free(value: Bits);
    fn jv_get_kind(value: Bits) -> c_int;
    fn jv_number_with_literal(literal: *const c_char) -> Value;
    fn jv_string_sized(text: *const u8, length: c_int) -> Value;
    fn jv_string_value(string: Bits) -> *const u8;
    fn jv_dumpf(value: Value, window: *mut c_void, flags: c_int);
    fn jv_mem_realloc(block: Opaque, size: usize) -> Opaque;
    safe fn jv_parser_new(flags: c_int) -> Opaque;
    fn jv_parser_set_buf(parser: Opaque, text: *const u8, length: c_int, is_partial: c_int);
    fn jv_parser_next(parser: Opaque) -> Value;
    fn jv_parser_free(parser: Opaque);
    safe fn jq_init() -> Opaque;
    fn jq_set_attr(jq: Opaque, name: Value, value: Value);
    fn jq_set_input_cb(jq: Opaque, callback: extern "C" fn(Opaque, Opaque) -> Value, data: Opaque);
    fn jq_set_error_cb(jq: Opaque, callback: extern "C" fn(Opaque, Value), data: Opaque);
    fn jq_set_debug_cb(jq: Opaque, callback: extern "C" fn(Opaque, Value), data: Opaque);
    fn jq_set_stderr_cb(jq: Opaque, callback: extern "C" fn(Opaque, Value), data: Opaque);
    fn jq_compile_args(jq: Opaque, filter: *const c_char, variables: Value) -> c_int;
    fn jq_start(jq: Opaque, input: Value, flags: c_int);
    fn jq_next(jq: Opaque) -> Value;
    fn jq_halt(jq: Opaque, status: Value, message: Value);
    fn jq_halted(jq: Opaque) -> c_int;
    fn jq_get_exit_code(jq: Opaque) -> Value;
    fn jq_get_error_message(jq: Opaque) -> Value;
    safe fn onig_set_parse_depth_limit(depth: c_uint) -> c_int;
    fn strftime(buffer: *mut u8, size: usize, format: *const c_char, time: *const c_void) -> usize;
}

impl Clone for Value {
    fn clone(&self) -> Self {
        // SAFETY: `self` keeps the value alive, and jq counts the new reference.
        unsafe { jv_copy(self.0) }
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        // SAFETY: This gives up the one reference that `self` is.
        unsafe { jv_free(self.0) }
    }
}

impl FromIterator<Value> for Value {
    /// Makes an array.
    fn from_iter<Items: IntoIterator<Item = Self>>(items: Items) -> Self {
        items.into_iter().fold(jv_array(), |array, item| jv_array_append(array, item))
    }
}

impl Value {
    pub fn null() -> Self {
        jv_null()
    }

    pub fn string(text: &str) -> Self {
        // SAFETY: jq copies that many bytes.
        unsafe { jv_string_sized(text.as_ptr(), length_for_c(text)) }
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        fields.into_iter().fold(jv_object(), |object, (key, value)| jv_object_set(object, Self::string(key), value))
    }

    pub fn as_string(&self) -> Option<&[u8]> {
        if self.kind() != KIND_STRING {
            return None;
        }
        // SAFETY: It is a string, and jq changes no string to which there is another reference.
        Some(unsafe { slice::from_raw_parts(jv_string_value(self.0), jv_string_length_bytes(self.clone()) as usize) })
    }

    pub fn array_items(&self) -> Option<Vec<Self>> {
        if self.kind() != KIND_ARRAY {
            return None;
        }
        // SAFETY: It is an array, and each index is within it.
        Some(unsafe { (0..jv_array_length(self.clone())).map(|index| jv_array_get(self.clone(), index)).collect() })
    }

    pub fn print_json(self, window: &mut Window) {
        // SAFETY: jq only hands the pointer back to the functions below that take a window, during this call.
        unsafe { jv_dumpf(self, ptr::from_mut(window).cast(), 0) }
    }

    fn kind(&self) -> c_int {
        // SAFETY: This only reads the tag.
        unsafe { jv_get_kind(self.0) }
    }

    /// The value, or the end, or the error that it carries.
    fn into_step(self) -> Result<Option<Self>, Self> {
        if self.kind() != KIND_INVALID {
            return Ok(Some(self));
        }
        if jv_invalid_has_msg(self.clone()) == 0 {
            return Ok(None);
        }
        Err(jv_invalid_get_msg(self))
    }
}

fn length_for_c(text: &str) -> c_int {
    c_int::try_from(text.len()).expect("no text in a plugin's memory reaches 2 GiB")
}

/// jq's JSON parser, which takes text in pieces.
pub struct Parser {
    raw: Opaque,
    piece: String,
}

impl Default for Parser {
    fn default() -> Self {
        Self { raw: jv_parser_new(0), piece: String::new() }
    }
}

impl Parser {
    /// Gives the parser more text, once `next_value` has given `None`.
    pub fn feed(&mut self, piece: &str, is_last: bool) {
        piece.clone_into(&mut self.piece);
        // SAFETY: The parser reads `self.piece`, which stays as it is until the next call of this function.
        unsafe { jv_parser_set_buf(self.raw, self.piece.as_ptr(), length_for_c(piece), c_int::from(!is_last)) }
    }

    pub fn next_value(&mut self) -> Result<Option<Value>, Value> {
        // SAFETY: `raw` is a parser until `self` is dropped.
        unsafe { jv_parser_next(self.raw) }.into_step()
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: Nothing else has the pointer.
        unsafe { jv_parser_free(self.raw) }
    }
}

/// What a running filter can ask of the plugin.
pub trait Surroundings {
    /// The error ends the filter, whatever `try` is around the `input` that asked.
    fn next_input(&self) -> Result<Option<Value>, String>;
    fn input_filename(&self) -> Option<String>;
    fn input_line_number(&self) -> usize;
    fn debug(&self, message: Value);
}

/// Why a filter ended before its last result.
pub enum Stop {
    /// An error that the filter did not catch.
    Error(Value),
    /// `halt`, or `halt_error` with its status and its message.
    Halt(Option<(Value, Value)>),
    UnreadableInput(String),
    RecursedTooDeeply,
    NestedTooDeeply,
}

// jq's calls of the functions below carry no context, so it is kept here.
thread_local! {
    static MACHINE: Cell<Opaque> = const { Cell::new(ptr::null_mut()) };
    static SURROUNDINGS: RefCell<Option<Rc<dyn Surroundings>>> = const { RefCell::new(None) };
    static BUILTINS: RefCell<CString> = RefCell::default();
    static COMPILE_ERRORS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    static INTERRUPTION: Cell<Option<Stop>> = const { Cell::new(None) };
    static RECENT_STRINGS: RefCell<Recent<Value>> = const { RefCell::new(Recent::new()) };
    static RECENT_NUMBERS: RefCell<Recent<Value>> = const { RefCell::new(Recent::new()) };
}

/// A compiled filter. Its memory is never freed, because the plugin's instance ends with the call.
pub struct Machine(Opaque);

impl Machine {
    /// The errors are jq's messages.
    pub fn compile(
        filter: &CStr,
        builtins: CString,
        variables: Value,
        module_folders: Value,
        surroundings: Rc<dyn Surroundings>,
    ) -> Result<Self, Vec<Value>> {
        let jq = jq_init();
        assert!(!jq.is_null(), "there is no memory to start jq");
        MACHINE.set(jq);
        SURROUNDINGS.set(Some(surroundings));
        BUILTINS.set(builtins);
        onig_set_parse_depth_limit(MAX_PATTERN_DEPTH);
        // SAFETY: `jq` is a new state, the callbacks ignore their data, and the filter ends in a NUL.
        let has_compiled = unsafe {
            jq_set_input_cb(jq, on_input, ptr::null_mut());
            jq_set_error_cb(jq, on_compile_error, ptr::null_mut());
            jq_set_debug_cb(jq, on_debug, ptr::null_mut());
            jq_set_stderr_cb(jq, on_debug, ptr::null_mut());
            jq_set_attr(jq, Value::string("JQ_LIBRARY_PATH"), module_folders);
            jq_set_attr(jq, Value::string("JQ_ORIGIN"), Value::string("."));
            jq_set_attr(jq, Value::string("PROGRAM_ORIGIN"), Value::string("."));
            jq_compile_args(jq, filter.as_ptr(), variables) != 0
        };
        if has_compiled { Ok(Self(jq)) } else { Err(COMPILE_ERRORS.take()) }
    }

    pub fn start(&mut self, input: Value) {
        // SAFETY: The state holds a compiled filter.
        unsafe { jq_start(self.0, input, 0) }
    }

    /// The next result for the input that `start` gave.
    pub fn next_result(&mut self) -> Result<Option<Value>, Stop> {
        // SAFETY: The state is never freed.
        let step = unsafe { jq_next(self.0) }.into_step();
        if let Some(interruption) = INTERRUPTION.take() {
            return Err(interruption);
        }
        // SAFETY: The same.
        if unsafe { jq_halted(self.0) } == 0 {
            return step.map_err(Stop::Error);
        }
        // SAFETY: The same.
        let (status, message) = unsafe { (jq_get_exit_code(self.0), jq_get_error_message(self.0)) };
        Err(Stop::Halt((status.kind() != KIND_INVALID).then_some((status, message))))
    }
}

/// Ends the running filter before its next instruction.
fn interrupt(reason: Stop) {
    INTERRUPTION.set(Some(reason));
    let jq = MACHINE.get();
    // SAFETY: Only a running filter leads here, so `jq` is its state.
    unsafe {
        if jq_halted(jq) == 0 {
            jq_halt(jq, jv_invalid(), jv_invalid());
        }
    }
}

fn surroundings() -> Rc<dyn Surroundings> {
    SURROUNDINGS.with_borrow(Clone::clone).expect("only a compiled filter asks")
}

extern "C" fn on_input(_jq: Opaque, _data: Opaque) -> Value {
    match surroundings().next_input() {
        Ok(input) => input.unwrap_or_else(|| jv_invalid()),
        Err(problem) => {
            interrupt(Stop::UnreadableInput(problem));
            jv_null()
        }
    }
}

extern "C" fn on_compile_error(_data: Opaque, message: Value) {
    COMPILE_ERRORS.with_borrow_mut(|errors| errors.push(message));
}

extern "C" fn on_debug(_data: Opaque, message: Value) {
    surroundings().debug(message);
}

// Each function below is unsafe to name because C finds it by that name. No other symbol starts with `plugin_`.

#[unsafe(no_mangle)]
extern "C" fn plugin_input_filename(_jq: Opaque) -> Value {
    surroundings().input_filename().map_or_else(|| jv_null(), |name| Value::string(&name))
}

#[unsafe(no_mangle)]
extern "C" fn plugin_input_line_number(_jq: Opaque) -> Value {
    jv_number(surroundings().input_line_number() as f64)
}

#[unsafe(no_mangle)]
extern "C" fn plugin_builtins() -> *const c_char {
    BUILTINS.with_borrow(|builtins| builtins.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn plugin_converted_literal(digits: i32, is_zero: c_int, number: f64) -> f64 {
    rounding::watch_literal(digits, is_zero != 0, number);
    number
}

#[unsafe(no_mangle)]
extern "C" fn plugin_computed_number(number: f64) -> Value {
    rounding::watch_computed(number);
    jv_number(number)
}

#[unsafe(no_mangle)]
extern "C" fn plugin_printed_number(number: f64) -> f64 {
    rounding::watch_double(number);
    number
}

#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_write(bytes: *const u8, size: usize, count: usize, window: &mut Window) -> usize {
    // SAFETY: As for `fwrite`, there are that many bytes.
    window.write(unsafe { slice::from_raw_parts(bytes, size * count) });
    count
}

#[unsafe(no_mangle)]
extern "C" fn plugin_is_full(window: &Window) -> c_int {
    c_int::from(window.is_full())
}

/// There is no window when the filter itself prints, as with `tojson`.
#[unsafe(no_mangle)]
extern "C" fn plugin_refuse_depth(window: Option<&mut Window>) {
    match window {
        Some(window) => window.mark_too_deep(),
        None => interrupt(Stop::NestedTooDeeply),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_grow_stack(stack: Opaque, size: usize) -> Opaque {
    if size > MAX_STACK_BYTES {
        interrupt(Stop::RecursedTooDeeply);
    }
    // SAFETY: These are the arguments that jq meant for this function.
    unsafe { jv_mem_realloc(stack, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_shared_string(text: *const u8, length: c_int) -> Value {
    // jq's parser has no buffer yet if the first thing that it reads is an empty string.
    if length == 0 {
        return Value::string("");
    }
    // SAFETY: The parser's buffer holds that many bytes.
    let bytes = unsafe { slice::from_raw_parts(text, length as usize) };
    // SAFETY: The same.
    RECENT_STRINGS.with_borrow_mut(|recent| recent.get_or_make(bytes, || unsafe { jv_string_sized(text, length) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_shared_number(literal: *const c_char) -> Value {
    // SAFETY: The parser ends the literal with a NUL.
    let bytes = unsafe { CStr::from_ptr(literal) }.to_bytes();
    // SAFETY: The same.
    RECENT_NUMBERS.with_borrow_mut(|recent| recent.get_or_make(bytes, || unsafe { jv_number_with_literal(literal) }))
}

/// Stands in for `strftime`, and like it gives 0 for a failure.
#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_format_date(
    buffer: *mut u8,
    size: usize,
    format: *const c_char,
    time: *const c_void,
) -> usize {
    let convert = |conversion: &str| {
        let conversion = CString::new(conversion).ok()?;
        // SAFETY: The buffer and the time are those that jq meant for this function, which writes `length` bytes.
        let written = unsafe {
            let length = strftime(buffer, size, conversion.as_ptr(), time);
            slice::from_raw_parts(buffer, length)
        };
        (!written.is_empty()).then(|| String::from_utf8_lossy(written).into_owned())
    };
    // SAFETY: jq ends its strings with a NUL.
    let format = unsafe { CStr::from_ptr(format) }.to_string_lossy();
    let Some(text) = format_date(&format, convert).filter(|text| text.len() < size) else { return 0 };
    // SAFETY: The text is shorter than the buffer. jq takes its length from the result, and needs no NUL.
    unsafe { ptr::copy_nonoverlapping(text.as_ptr(), buffer, text.len()) };
    text.len()
}

/// Counts the characters before the byte `offset` of the text that `cursor` starts at, and moves `cursor` there.
#[unsafe(no_mangle)]
unsafe extern "C" fn plugin_count_characters(
    counter: &mut CharacterCounter,
    cursor: &mut *const u8,
    offset: c_int,
) -> c_ulong {
    let offset = offset as usize;
    // SAFETY: This offset and the counter's last one are those of matches, so both lie within the text.
    let text = unsafe { slice::from_raw_parts(*cursor, offset.max(counter.offset())) };
    *cursor = cursor.wrapping_add(offset);
    counter.count_up_to(text, offset) as c_ulong
}
