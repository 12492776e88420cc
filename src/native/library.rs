//! Calls a compiled model across its C interface. `templates/model.rs` is the other side.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use libloading::Library;

use crate::space::{Shape, Sink};

#[repr(C)]
struct RawSink {
    buffer: *mut u32,
    words: usize,
    context: *mut c_void,
    consume: unsafe extern "C" fn(context: *mut c_void, records: *const u32, words: usize) -> bool,
}

type Initial = unsafe extern "C" fn(facts: *mut u32, sink: &RawSink) -> bool;
type Expand =
    unsafe extern "C" fn(states: *const u32, count: usize, facts: *mut u32, sink: &RawSink, holder: u32) -> bool;
type Consume<'c> = &'c mut dyn FnMut(&[u32]) -> ControlFlow<()>;

pub struct Compiled {
    shape: Shape,
    initial: Initial,
    expand: Expand,
    /// Keeps the two functions loaded.
    _library: Library,
}

impl Compiled {
    /// The file must have been compiled from the source written for a program of this shape.
    pub(super) fn load(path: &Path, shape: Shape) -> io::Result<Self> {
        // SAFETY: the library comes from our own template by way of a private cache, keyed by its
        // source. It has no initialisers, and the versioned names have these signatures there.
        unsafe {
            let library = Library::new(path).map_err(io::Error::other)?;
            let initial = *library.get::<Initial>("forsooth_initial_v1").map_err(io::Error::other)?;
            let expand = *library.get::<Expand>("forsooth_expand_v2").map_err(io::Error::other)?;
            Ok(Self { shape, initial, expand, _library: library })
        }
    }

    fn call(&self, mut sink: Sink, function: impl FnOnce(&RawSink) -> bool) -> ControlFlow<()> {
        assert!(sink.buffer.len() >= self.shape.record());
        let context = (&raw mut sink.consume).cast();
        let raw = RawSink { buffer: sink.buffer.as_mut_ptr(), words: sink.buffer.len(), context, consume };
        if function(&raw) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// A panic in here aborts, so none crosses into the library.
unsafe extern "C" fn consume(context: *mut c_void, records: *const u32, words: usize) -> bool {
    // SAFETY: `call` made the context from a `Consume` that outlives the call, and the library passes
    // the part of the buffer that it has filled.
    unsafe { (*context.cast::<Consume>())(std::slice::from_raw_parts(records, words)).is_continue() }
}

impl Compiled {
    pub fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        assert!(facts.len() >= self.shape.facts);
        // SAFETY: there is room for one state's facts, and the sink has room for a record.
        self.call(sink, |sink| unsafe { (self.initial)(facts.as_mut_ptr(), sink) })
    }

    /// Gives single commands as steps: all of them, or those that the holder of the turn may go on with.
    pub fn expand(&self, states: &[u32], holder: Option<u32>, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let count = states.len() / self.shape.state;
        assert!(facts.len() >= count * self.shape.facts);
        // SAFETY: there are `count` states and room for their facts, and the sink has room for a record.
        self.call(sink, |sink| unsafe {
            (self.expand)(states.as_ptr(), count, facts.as_mut_ptr(), sink, holder.unwrap_or(u32::MAX))
        })
    }
}
