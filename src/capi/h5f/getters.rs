//! A short way to define the exports that give facts about a file.

/// Defines exports that copy facts about a file to pointers, any of which may be null.
macro_rules! file_getters {
    ($($(#[$doc:meta])* $name:ident($file:ident) { $($out:ident: $type:ty = $value:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(file_id: hid_t, $($out: *mut $type),*) -> herr_t {
            api_call(stringify!($name), |lib| {
                let $file = file_of(lib, file_id)?;
                $(
                    let value: $type = $value;
                    // SAFETY: the pointer is null or has room.
                    unsafe { args::put_optional($out, value) };
                )*
                Ok(())
            })
        }
    )*};
}
