//! Takes a panic's message apart, for the host to format.
//!
//! `core::fmt` calls through pointers and recurses, on a stack that has no guard page, so it never runs here.
//! A message is a template and a list of values, each with the function that would format it. The builder
//! lists those functions that format a number or a string, by their symbols, and so a value can be copied as it is.
//!
//! That relies on the private layout of `fmt::Arguments`. It is tried on a known message first, and with a
//! compiler that has another, a message with values is reported without them.

use core::fmt::{self, Arguments, Display};
use core::mem::transmute_copy;
use core::panic::PanicMessage;
use core::slice;

use super::CAPACITY;

// A piece is a kind, a 16-bit length and that many bytes. The kinds not named here are the builder's and the host's.
const TEXT: u8 = b't';
const QUOTED: u8 = b'q';
const UNKNOWN: u8 = b'?';
// These are followed, and are never a piece.
const DYN: u8 = b'd';
const NESTED: u8 = b'a';

#[derive(Clone, Copy)]
#[repr(C)]
struct Formatter {
    /// From the table to the function.
    offset: i32,
    kind: u8,
    /// How many thin references lead to the value.
    references: u8,
    size: u16,
}

/// The builder fills it in after linking.
#[unsafe(export_name = "rocm.panic.formatters")]
static FORMATTERS: [Formatter; 64] = [Formatter {
    offset: 0,
    kind: UNKNOWN,
    references: 0,
    size: 0,
}; 64];

fn formatter_at(address: usize) -> Option<Formatter> {
    let offset = address.wrapping_sub(FORMATTERS.as_ptr().addr()) as isize;
    // SAFETY: it is a static. The read is volatile, as the compiler believes that it knows the value.
    let read = |entry| unsafe { core::ptr::read_volatile::<Formatter>(entry) };
    let mut entries = FORMATTERS.iter().map(|entry| read(entry));
    entries.find(|entry| entry.offset as isize == offset)
}

/// `core::fmt::rt::Argument`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Value {
    address: *const u8,
    formatter: usize,
}

/// What is left of a `fmt::Arguments` that has values.
#[derive(Clone, Copy)]
struct Template {
    code: *const u8,
    values: *const Value,
    next_value: usize,
}

enum Part<'a> {
    Text(&'a [u8]),
    Value(Value),
}

impl Template {
    /// # Safety
    ///
    /// It must have values, and be two pointers.
    unsafe fn of(arguments: &Arguments<'_>) -> Self {
        // SAFETY: the caller vouches for the layout.
        let [code, values] = unsafe {
            core::ptr::from_ref(arguments)
                .cast::<[*const u8; 2]>()
                .read()
        };
        Self {
            code,
            values: values.cast(),
            next_value: 0,
        }
    }

    /// # Safety
    ///
    /// The code must have `len` more bytes.
    unsafe fn take<'a>(&mut self, len: usize) -> &'a [u8] {
        let start = self.code;
        self.code = start.wrapping_add(len);
        // SAFETY: the caller vouches for the length, and templates are static.
        unsafe { slice::from_raw_parts(start, len) }
    }

    /// # Safety
    ///
    /// The code must have a little-endian number of `len` bytes next.
    unsafe fn number(&mut self, len: usize) -> usize {
        // SAFETY: the caller vouches for the length.
        let bytes = unsafe { self.take(len) }.iter().rev();
        bytes.fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// # Safety
    ///
    /// The layout must be the known one, and the end must not have been returned yet.
    unsafe fn next<'a>(&mut self) -> Option<Part<'a>> {
        // SAFETY: this follows the encoding that `core::fmt::write` reads.
        unsafe {
            match self.number(1) {
                0 => None,
                len @ ..0x80 => Some(Part::Text(self.take(len))),
                0x80 => {
                    let len = self.number(2);
                    Some(Part::Text(self.take(len)))
                }
                options => {
                    // The flags, the width and the precision are passed over.
                    for (bit, len) in [(1, 4), (2, 2), (4, 2)] {
                        self.take(if options & bit == 0 { 0 } else { len });
                    }
                    if options & 8 != 0 {
                        self.next_value = self.number(2);
                    }
                    let value = self.values.add(self.next_value).read();
                    self.next_value = self.next_value.wrapping_add(1);
                    Some(Part::Value(value))
                }
            }
        }
    }
}

/// Whether `fmt::Arguments` is as this module expects. The compiler folds it to a constant.
fn is_layout_known() -> bool {
    struct Probe(#[expect(dead_code, reason = "it gives each an address")] u8);

    impl Display for Probe {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }

    const CODE: &[u8] = b"\x01a\xc0\xcf\x20\x00\x00\x78\x03\x00\x04\x00\x00\x00\xc0\x00";
    let is_as_expected = |arguments: Arguments<'_>, second: &Probe| {
        if size_of::<Arguments<'_>>() != 16 || size_of::<PanicMessage<'_>>() != 8 {
            return false;
        }
        // SAFETY: it is two pointers to initialised bytes, which are read only as far as they match.
        unsafe {
            let Template { code, values, .. } = Template::of(&arguments);
            (CODE.iter().enumerate()).all(|(at, &byte)| code.add(at).read() == byte)
                && values.add(1).read().address == core::ptr::from_ref(second).cast()
        }
    };
    let (first, second) = (Probe(0), Probe(1));
    is_as_expected(format_args!("a{0}{0:3.4}{1}", first, second), &second)
}

/// The part of the report that is being filled.
pub(super) struct Pieces<'a> {
    bytes: &'a mut [u8; CAPACITY],
    len: usize,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(bytes: &'a mut [u8; CAPACITY]) -> Self {
        Self { bytes, len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Adds as much of a piece as there is room for.
    #[inline(never)]
    fn push(&mut self, kind: u8, piece: &[u8]) {
        let [low, high] = u16::try_from(piece.len()).unwrap_or(u16::MAX).to_le_bytes();
        for &byte in [kind, low, high].iter().chain(piece) {
            let Some(place) = self.bytes.get_mut(self.len) else {
                return;
            };
            *place = byte;
            self.len = self.len.wrapping_add(1);
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        self.push(TEXT, text.as_bytes());
    }

    pub(super) fn message(&mut self, message: PanicMessage<'_>) {
        if let Some(text) = message.as_str() {
            return self.text(text);
        }
        if !is_layout_known() {
            return self.text("a message with values, which this compiler stores in a new way");
        }
        // SAFETY: the layout is the known one, in which a message is a reference to its arguments.
        let mut template = unsafe { Template::of(transmute_copy::<_, &Arguments<'_>>(&message)) };
        // `assert_eq!` has its message as a value of another, so one level of that is followed.
        let mut outer = None;
        loop {
            // SAFETY: the layout is the known one, and a template is dropped at its end.
            match unsafe { template.next() } {
                Some(Part::Text(text)) => self.push(TEXT, text),
                // SAFETY: a message's values are alive, and each has its formatter's type.
                Some(Part::Value(value)) => match unsafe { self.value(value) } {
                    Some(inner) if outer.is_none() => {
                        outer = Some(core::mem::replace(&mut template, inner))
                    }
                    Some(_) => self.push(UNKNOWN, &[]),
                    None => {}
                },
                None => match outer.take() {
                    Some(rest) => template = rest,
                    None => return,
                },
            }
        }
    }

    /// Adds `value`, or returns the template that it is.
    ///
    /// # Safety
    ///
    /// It must be the address of a value of the type that its formatter takes.
    unsafe fn value(&mut self, mut value: Value) -> Option<Template> {
        while let Some(formatter) = formatter_at(value.formatter) {
            // SAFETY: the table says what type the formatter takes, and so what lies at the address.
            unsafe {
                let follow = |address: *const u8, _| address.cast::<*const u8>().read();
                let address = (0..formatter.references).fold(value.address, follow);
                match formatter.kind {
                    DYN => {
                        // A formatting trait's one method follows the destructor, the size and the alignment.
                        let [address, vtable] = address.cast::<[*const u8; 2]>().read();
                        let formatter = vtable.cast::<usize>().add(3).read();
                        value = Value { address, formatter };
                        continue;
                    }
                    NESTED => {
                        let arguments = &*address.cast::<Arguments<'_>>();
                        match arguments.as_str() {
                            Some(text) => self.text(text),
                            None => return Some(Template::of(arguments)),
                        }
                    }
                    kind @ (TEXT | QUOTED) => {
                        self.push(kind, address.cast::<&str>().read().as_bytes())
                    }
                    kind => self.push(kind, slice::from_raw_parts(address, formatter.size.into())),
                }
            }
            return None;
        }
        self.push(UNKNOWN, &[]);
        None
    }
}
