//! The program and the shared libraries of this process, as the dynamic loader has mapped them.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::slice;

/// The program, or one shared library.
#[derive(Default)]
pub struct Module {
    /// It is empty for the program.
    pub path: CString,
    /// The soname, or else the last part of the path.
    pub name: String,
    /// The names of the libraries that it was linked with, in order.
    pub needs: Vec<String>,
    pub addresses: Range<usize>,
}

impl Module {
    pub fn holds(&self, address: *const c_void) -> bool {
        self.addresses.contains(&address.addr())
    }

    pub fn holds_h5keel(&self) -> bool {
        self.holds(modules as *const c_void)
    }

    /// The address of `symbol` in this library or in one that it needs.
    pub fn find(&self, symbol: &CStr) -> Option<*const c_void> {
        // SAFETY: both strings are terminated. `RTLD_NOLOAD` only finds what is loaded, and so runs none of it.
        let address = unsafe {
            let handle = libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                return None;
            }
            let address = libc::dlsym(handle, symbol.as_ptr());
            libc::dlclose(handle);
            address
        };
        (!address.is_null()).then_some(address.cast_const())
    }

    /// The names with this start that it leaves to other modules to define.
    pub fn imports(&self, start: &str) -> Vec<CString> {
        let mut names = Vec::new();
        each_image(|image| {
            if image.addresses() != self.addresses {
                return ControlFlow::Continue(());
            }
            let wanted = image.imports().filter(|name| name.to_bytes().starts_with(start.as_bytes()));
            names.extend(wanted.map(CStr::to_owned));
            ControlFlow::Break(())
        });
        names
    }
}

/// The program, and then the libraries in the order of loading.
pub fn modules() -> Vec<Module> {
    let mut modules = Vec::new();
    each_image(|image| {
        let text = |name: &CStr| name.to_string_lossy().into_owned();
        let path = image.path().to_owned();
        let file = || path.to_string_lossy().rsplit('/').next().unwrap_or_default().to_owned();
        let name = image.strings(DT_SONAME).next().map_or_else(file, text);
        let needs = image.strings(DT_NEEDED).map(text).collect();
        modules.push(Module { path, name, needs, addresses: image.addresses() });
        ControlFlow::Continue(())
    });
    modules
}

/// A number that grows whenever a library is loaded or unloaded.
pub fn changes() -> u64 {
    let mut count = 0;
    each_image(|image| {
        count = image.0.dlpi_adds + image.0.dlpi_subs;
        ControlFlow::Break(())
    });
    count
}

/// Shows `take` an address in each function that is running on this thread, from the innermost, until it gives a value.
pub fn find_on_stack<T>(mut take: impl FnMut(*const c_void) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(*const c_void) -> bool;
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void)
        -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> *const c_void;
    }
    unsafe extern "C" fn step(frame: *mut c_void, visitor: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 4;
        // SAFETY: the unwinder passes a live frame, and the pointer that it was given below.
        let is_done = unsafe { (*visitor.cast::<Visitor<'_>>())(_Unwind_GetIP(frame)) };
        if is_done { STOP } else { GO_ON }
    }
    let mut found = None;
    let mut visitor: Visitor<'_> = &mut |address| {
        found = take(address);
        found.is_some()
    };
    // SAFETY: `step` uses the visitor only during this call.
    unsafe { _Unwind_Backtrace(step, (&raw mut visitor).cast()) };
    found
}

const DT_NEEDED: usize = 1;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_SONAME: usize = 14;
const DT_GNU_HASH: usize = 0x6fff_fef5;

/// A module that the loader keeps mapped while this is borrowed. Its tables are those that the loader itself trusts.
struct Image<'a>(&'a libc::dl_phdr_info);

fn each_image(mut visit: impl FnMut(&Image<'_>) -> ControlFlow<()>) {
    type Visitor<'a> = &'a mut dyn FnMut(&Image<'_>) -> ControlFlow<()>;
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        unsafe { (*visitor.cast::<Visitor<'_>>())(&Image(&*info)) }.is_break().into()
    }
    let mut visitor: Visitor<'_> = &mut visit;
    // SAFETY: `step` uses the visitor only during this call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visitor).cast()) };
}

impl Image<'_> {
    fn path(&self) -> &CStr {
        // SAFETY: the loader's string is terminated.
        if self.0.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0.dlpi_name) } }
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the loader gives that many headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    }

    fn addresses(&self) -> Range<usize> {
        self.segments(libc::PT_LOAD).reduce(|all, next| all.start..next.end).unwrap_or_default()
    }

    /// The values that the dynamic section has under one tag.
    fn values(&self, wanted: usize) -> impl Iterator<Item = usize> {
        let entries = self.segments(libc::PT_DYNAMIC).flat_map(|place| {
            // SAFETY: the segment is mapped, and is an array of tags with their values.
            unsafe { slice::from_raw_parts(place.start as *const [usize; 2], place.len() / size_of::<[usize; 2]>()) }
        });
        entries.take_while(|[tag, _]| *tag != 0).filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
    }

    /// The loader turns these offsets into addresses in some modules and not in others.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let value = self.values(tag).next()?;
        let mapped = self.addresses();
        let places = [value, value.wrapping_add(self.0.dlpi_addr as usize)];
        places.into_iter().find(|place| mapped.contains(place)).map(|place| place as *const T)
    }

    fn strings(&self, tag: usize) -> impl Iterator<Item = &CStr> {
        let table = self.table::<c_char>(DT_STRTAB);
        // SAFETY: the tag's values are offsets of terminated strings.
        self.values(tag).filter_map(move |offset| Some(unsafe { CStr::from_ptr(table?.add(offset)) }))
    }

    fn imports(&self) -> impl Iterator<Item = &CStr> {
        // The second word of the old hash table counts all symbols. That of GNU's counts those that it leaves out,
        // which are the undefined ones, and which come first.
        let hashes = self.table::<u32>(DT_HASH).or_else(|| self.table(DT_GNU_HASH));
        let symbols = match self.table::<libc::Elf64_Sym>(DT_SYMTAB).zip(hashes) {
            // SAFETY: the table has at least that many symbols.
            Some((symbols, hashes)) => unsafe { slice::from_raw_parts(symbols, hashes.add(1).read() as usize) },
            None => &[],
        };
        let names = self.table::<c_char>(DT_STRTAB);
        let undefined = symbols.iter().filter(|symbol| symbol.st_shndx == 0);
        // SAFETY: a symbol's name is the offset of a terminated string.
        undefined.filter_map(move |symbol| Some(unsafe { CStr::from_ptr(names?.add(symbol.st_name as usize)) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_described_and_found_on_the_stack() {
        let modules = modules();
        let program = &modules[0];
        assert!(program.holds_h5keel() && program.needs.iter().any(|name| name.starts_with("libc.so")));
        assert_eq!(program.imports("dl_iterate_phdr"), [c"dl_iterate_phdr".to_owned()]);
        let outside = modules[1..].iter().filter(|module| module.name.starts_with("lib"));
        assert!(find_on_stack(|address| outside.clone().find(|module| module.holds(address))).is_some());
    }
}
