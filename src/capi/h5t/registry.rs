//! H5T: the conversion functions that a program registers.
//!
//! A hard function serves one pair of types. A soft one is offered every pair of its two classes, newest first, and
//! declines by failing to initialise. Only a hard one displaces the built-in casts between native numbers, unless the
//! program has unregistered those.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use h5keel_format::datatype::{
    Conversion, Datatype, ExceptionHandler, Resolver, TypeError, UserConversion, is_native_pair,
};
use rustc_hash::FxHashMap;

use super::exception::OnException;
use crate::capi::objects::{datatype_of, with_datatype_ids};
use crate::capi::release::has_half;
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, State, api_call, api_call_keeping_errors, args};

const H5T_CONV_INIT: c_int = 0;
pub(super) const H5T_CONV_CONV: c_int = 1;
const H5T_CONV_FREE: c_int = 2;

pub(super) const H5T_BKG_NO: c_int = 0;
pub(super) const H5T_BKG_YES: c_int = 2;

const H5T_PERS_HARD: c_int = 0;
const H5T_PERS_SOFT: c_int = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct H5T_cdata_t {
    pub command: c_int,
    pub need_bkg: c_int,
    pub recalc: bool,
    pub r#priv: *mut c_void,
}

impl Default for H5T_cdata_t {
    fn default() -> Self {
        Self { command: H5T_CONV_INIT, need_bkg: H5T_BKG_NO, recalc: false, r#priv: ptr::null_mut() }
    }
}

/// The types, the function's state, the count, the strides of the buffer and the background, those two, and a
/// transfer list.
pub type Function = unsafe extern "C" fn(
    hid_t,
    hid_t,
    *mut H5T_cdata_t,
    size_t,
    size_t,
    size_t,
    *mut c_void,
    *mut c_void,
    hid_t,
) -> herr_t;

pub type H5T_conv_t = Option<Function>;

type Pair = (Datatype, Datatype);

#[derive(Clone)]
struct Registration {
    name: Rc<[u8]>,
    function: Function,
    is_hard: bool,
    src: Datatype,
    dst: Datatype,
}

/// A function that has accepted a pair of types. It is told to free its state when this is dropped.
pub(super) struct Path {
    registration: Registration,
    cdata: Box<Cell<H5T_cdata_t>>,
}

#[derive(Default)]
pub(super) struct Conversions {
    hard: RefCell<Vec<Rc<Path>>>,
    soft: RefCell<Vec<Registration>>,
    /// What the soft functions made of each pair that they were offered.
    answers: RefCell<FxHashMap<Pair, Option<Rc<Path>>>>,
    /// The pairs whose built-in casts are unregistered. `None` stands for any type.
    without_casts: RefCell<Vec<[Option<Datatype>; 2]>>,
    /// What `H5Tfind` points to for a built-in conversion, without and with a background.
    pub(super) built_in_cdata: [Cell<H5T_cdata_t>; 2],
}

impl Registration {
    fn call(&self, lib: &Library, cdata: &Cell<H5T_cdata_t>, command: c_int, work: Work) -> Result<bool> {
        cdata.set(H5T_cdata_t { command, ..cdata.get() });
        let status = with_datatype_ids(lib, [&self.src, &self.dst], |[src, dst]| {
            // SAFETY: the contract of `H5Tregister`. Whoever made `work` sized its buffers for these types.
            unsafe { (self.function)(src, dst, cdata.as_ptr(), work.count, 0, 0, work.buf, work.background, work.dxpl) }
        })?;
        Ok(status >= 0)
    }

    fn initialise(self, lib: &Library) -> Option<Rc<Path>> {
        let cdata = Box::default();
        self.call(lib, &cdata, H5T_CONV_INIT, Work::NONE).ok()?.then(|| Rc::new(Path { registration: self, cdata }))
    }
}

#[derive(Clone, Copy)]
struct Work {
    count: usize,
    buf: *mut c_void,
    background: *mut c_void,
    dxpl: hid_t,
}

impl Work {
    const NONE: Self = Self { count: 0, buf: ptr::null_mut(), background: ptr::null_mut(), dxpl: H5P_DEFAULT };
}

impl Path {
    pub fn function(&self) -> Function {
        self.registration.function
    }

    pub fn cdata(&self) -> *mut H5T_cdata_t {
        self.cdata.as_ptr()
    }

    pub fn is_hard(&self) -> bool {
        self.registration.is_hard
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        // As in stock, a failure to free is ignored.
        api_call_keeping_errors("H5Tunregister", |lib| {
            self.registration.call(lib, &self.cdata, H5T_CONV_FREE, Work::NONE)
        });
    }
}

impl Conversions {
    /// Whether this pair of types has a built-in cast.
    pub(super) fn casts(&self, src: &Datatype, dst: &Datatype) -> bool {
        let names = |named: &Option<Datatype>, datatype| named.as_ref().is_none_or(|named| named.equivalent(datatype));
        is_native_pair(src, dst, has_half)
            && !self.without_casts.borrow().iter().any(|[from, to]| names(from, src) && names(to, dst))
    }

    /// The program's function for this pair of types, if it has one.
    pub(super) fn path(&self, lib: &Library, src: &Datatype, dst: &Datatype) -> Option<Rc<Path>> {
        let serves = |path: &&Rc<Path>| path.registration.src.equivalent(src) && path.registration.dst.equivalent(dst);
        if let Some(path) = self.hard.borrow().iter().rfind(serves) {
            return Some(path.clone());
        }
        let classes = |src: &Datatype, dst: &Datatype| (src.class().number(), dst.class().number());
        let applies = |soft: &&Registration| classes(&soft.src, &soft.dst) == classes(src, dst);
        let candidates: Vec<_> = self.soft.borrow().iter().filter(applies).cloned().collect();
        if candidates.is_empty() || self.casts(src, dst) {
            return None;
        }
        let pair = (src.clone(), dst.clone());
        if let Some(answer) = self.answers.borrow().get(&pair) {
            return answer.clone();
        }
        let offer = |soft| Registration { src: src.clone(), dst: dst.clone(), ..soft }.initialise(lib);
        let answer = candidates.into_iter().rev().find_map(offer);
        let _replaced = self.answers.borrow_mut().insert(pair, answer.clone());
        answer
    }

    /// Forgets the paths that are `unwanted`, where `None` stands for a pair that every soft function declined.
    fn remove(&self, unwanted: impl Fn(Option<&Registration>) -> bool) {
        // Dropping a path calls the program, so that waits until nothing is borrowed.
        let _hard: Vec<_> = self.hard.borrow_mut().extract_if(.., |path| unwanted(Some(&path.registration))).collect();
        let is_stale = |_: &_, path: &mut Option<Rc<Path>>| unwanted(path.as_ref().map(|path| &path.registration));
        let _soft: Vec<_> = self.answers.borrow_mut().extract_if(is_stale).collect();
    }
}

impl State for Conversions {
    fn reset(&self) {
        self.soft.take();
        self.without_casts.take();
        self.remove(|_| true);
    }
}

/// A path, with the transfer list of the call that it serves.
struct Bound {
    path: Rc<Path>,
    dxpl: hid_t,
}

impl UserConversion for Bound {
    fn run(&self, count: usize, src: &[u8], dst: &mut [u8]) -> Result<(), TypeError> {
        let Path { registration, cdata } = &*self.path;
        // The function converts in place, and may take its buffers to be aligned.
        let aligned = |bytes: &[u8], len: usize| {
            let mut words = vec![0_u128; len.div_ceil(size_of::<u128>())];
            // SAFETY: `len` is at least that of `bytes`.
            unsafe { args::put_array(words.as_mut_ptr().cast(), bytes) };
            words
        };
        let mut buf = aligned(src, src.len().max(dst.len()));
        let mut background = (cdata.get().need_bkg != H5T_BKG_NO).then(|| aligned(dst, dst.len()));
        let background = background.as_mut().map_or(ptr::null_mut(), |words| words.as_mut_ptr().cast());
        let work = Work { count, buf: buf.as_mut_ptr().cast(), background, dxpl: self.dxpl };
        if api_call_keeping_errors("H5Tconvert", |lib| registration.call(lib, cdata, H5T_CONV_CONV, work)) <= 0 {
            return Err(TypeError::UserFunction(String::from_utf8_lossy(&registration.name).into_owned()));
        }
        // SAFETY: `buf` has at least as many bytes as `dst`.
        dst.copy_from_slice(unsafe { std::slice::from_raw_parts(buf.as_ptr().cast(), dst.len()) });
        Ok(())
    }

    fn needs_background(&self) -> bool {
        self.path.cdata.get().need_bkg == H5T_BKG_YES
    }
}

struct Registered<'a> {
    lib: &'a Library,
    dxpl: hid_t,
    /// Whether one of the program's functions has been chosen.
    is_used: Cell<bool>,
}

impl Resolver for Registered<'_> {
    fn resolve(&self, src: &Datatype, dst: &Datatype) -> Option<Rc<dyn UserConversion>> {
        let path = self.lib.state::<Conversions>().path(self.lib, src, dst)?;
        self.is_used.set(true);
        Some(Rc::new(Bound { path, dxpl: self.dxpl }))
    }

    fn exception_handler(&self, src: &Datatype, dst: &Datatype) -> Option<Rc<dyn ExceptionHandler>> {
        OnException::of(self.lib, self.dxpl, [src, dst])
    }

    fn casts(&self, src: &Datatype, dst: &Datatype) -> bool {
        self.lib.state::<Conversions>().casts(src, dst)
    }
}

/// The conversion between two types, with the program's functions applied. Those are passed `dxpl`,
/// whose exception callback applies too.
///
/// Both this and running the result may call the program, which may call the library.
pub fn find_conversion(lib: &Library, src: &Datatype, dst: &Datatype, dxpl: hid_t) -> Result<Conversion, TypeError> {
    Conversion::with(src, dst, &Registered { lib, dxpl, is_used: Cell::new(false) })
}

/// The conversion between two types, if there is one and a function of the program takes part in it.
pub fn find_registered_conversion(lib: &Library, src: &Datatype, dst: &Datatype) -> Option<Conversion> {
    let registered = Registered { lib, dxpl: H5P_DEFAULT, is_used: Cell::new(false) };
    Conversion::with(src, dst, &registered).ok().filter(|_| registered.is_used.get())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tregister(
    pers: c_int,
    name: *const c_char,
    src_id: hid_t,
    dst_id: hid_t,
    func: H5T_conv_t,
) -> herr_t {
    api_call("H5Tregister", |lib| {
        let new = Registration {
            is_hard: args::choice(pers, &[(H5T_PERS_HARD, true), (H5T_PERS_SOFT, false)], "pers")?,
            // SAFETY: the caller's contract.
            name: unsafe { args::name(name, "name") }?.into(),
            src: datatype_of(lib, src_id)?,
            dst: datatype_of(lib, dst_id)?,
            function: func.ok_or(ApiError::Null("func"))?,
        };
        let registry = lib.state::<Conversions>();
        if !new.is_hard {
            // The pairs that it may want are offered again when next they are converted.
            let classes = |of: &Registration| (of.src.class().number(), of.dst.class().number());
            registry.remove(|old| old.is_none_or(|old| !old.is_hard && classes(old) == classes(&new)));
            registry.soft.borrow_mut().push(new);
        } else if !new.src.equivalent(&new.dst) {
            let refusal = ApiError::Callback { what: "conversion", status: -1 };
            let path = new.clone().initialise(lib).ok_or(refusal)?;
            registry.remove(|old| old.is_some_and(|old| old.src.equivalent(&new.src) && old.dst.equivalent(&new.dst)));
            registry.hard.borrow_mut().push(path);
        }
        Ok(())
    })
}

/// Each argument narrows what is removed, unless it is null, empty or negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tunregister(
    pers: c_int,
    name: *const c_char,
    src_id: hid_t,
    dst_id: hid_t,
    func: H5T_conv_t,
) -> herr_t {
    api_call("H5Tunregister", |lib| {
        // SAFETY: the caller's contract.
        let name = unsafe { args::optional_string(name) }.map_or(&b""[..], |name| name.to_bytes());
        let [src, dst] = [src_id, dst_id].map(|id| (id > 0).then(|| datatype_of(lib, id)).transpose());
        let (src, dst) = (src?, dst?);
        let is_named = |old: &Registration, same: fn(&Datatype, &Datatype) -> bool| {
            pers != if old.is_hard { H5T_PERS_SOFT } else { H5T_PERS_HARD }
                && (name.is_empty() || *old.name == *name)
                && func.is_none_or(|func| ptr::fn_addr_eq(func, old.function))
                && src.as_ref().is_none_or(|src| same(src, &old.src))
                && dst.as_ref().is_none_or(|dst| same(dst, &old.dst))
        };
        let registry = lib.state::<Conversions>();
        registry.soft.borrow_mut().retain(|old| !is_named(old, |a, b| a.class().number() == b.class().number()));
        registry.remove(|old| old.is_some_and(|old| is_named(old, Datatype::equivalent)));
        if pers != H5T_PERS_SOFT && name.is_empty() && func.is_none() {
            let (mut pairs, pair) = (registry.without_casts.borrow_mut(), [src, dst]);
            pairs.retain(|other| *other != pair);
            pairs.push(pair);
        }
        Ok(())
    })
}
