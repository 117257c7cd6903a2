//! The identifiers of error classes, messages and stacks, and how a failed call is recorded and reported with them.

use std::ffi::CString;
use std::panic::Location;
use std::rc::Rc;

use super::codes::OWN_CLASS;
use super::error_stack::{Class, H5E_DEFAULT, Handler, Held, Message, Record, Stack};
use super::types::*;
use super::{ApiError, Kind, Library, Major, Minor, Object, Result, release};

impl Object for Class {
    const KIND: Kind = Kind::ERROR_CLASS;

    fn predefined(index: usize) -> Option<Self> {
        let [major, minor, patch] = release::program_version();
        let version = c_string(&format!("{major}.{minor}.{patch}"));
        (index == 0).then(|| Self { name: c"HDF5".into(), library: c"HDF5".into(), version })
    }

    fn close(self: Rc<Self>, lib: &Library, id: hid_t) -> Result<()> {
        for message in lib.ids_of(Kind::ERROR_MESSAGE) {
            if lib.get::<Message>(message)?.class == id {
                lib.forget(message);
            }
        }
        Ok(())
    }
}

impl Object for Message {
    const KIND: Kind = Kind::ERROR_MESSAGE;

    fn predefined(index: usize) -> Option<Self> {
        let &text = Major::TEXTS.iter().chain(Minor::TEXTS).nth(index)?;
        Some(Self { class: OWN_CLASS, is_major: index < Major::TEXTS.len(), text: text.into() })
    }
}

impl<T: Object> Held<T> {
    pub fn new(lib: &Library, id: hid_t) -> Result<Self> {
        Ok(Self { id, object: lib.get(id)? })
    }
}

impl Object for Stack {
    const KIND: Kind = Kind::ERROR_STACK;
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Records why the export `name` failed.
pub fn push_failure(lib: &Library, name: &str, place: &Location<'_>, error: &ApiError) -> Result<()> {
    if let Some(cause) = error.below() {
        push_failure(lib, name, place, cause)?;
    }
    let (major, minor) = error.codes(Major::of_export(name));
    lib.errors.push(Rc::new(Record {
        class: Held::new(lib, OWN_CLASS)?,
        major: Held::new(lib, major.id())?,
        minor: Held::new(lib, minor.id())?,
        file: c_string(&format!("h5keel/{}", place.file())),
        function: c_string(name),
        line: place.line(),
        description: c_string(&error.to_string()),
    }));
    Ok(())
}

/// Runs the handler. The program's own hears of a quiet failure too, for it may be how this rank learns of it.
pub fn run_handler(lib: &Library) {
    let data = lib.errors.handler_data.get();
    // SAFETY: the contract of `H5Eset_auto`.
    unsafe {
        match lib.errors.handler.get() {
            Handler::Print if !lib.errors.is_quiet.get() => lib.errors.print(data.cast()),
            Handler::V1(Some(function)) => _ = function(data),
            Handler::V2(Some(function)) => _ = function(H5E_DEFAULT, data),
            _ => {}
        }
    }
}
