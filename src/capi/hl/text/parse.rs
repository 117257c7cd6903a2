//! A recursive descent through a datatype's text.

use std::ffi::CString;
use std::ptr;
use std::str::FromStr;

use super::super::exports::*;
use super::super::handle::{Member, Type, VARIABLE, class, done};
use super::names::{CHARACTER_SETS, NAMED, PADDINGS};
use crate::capi::objects::Predefined;
use crate::capi::types::*;
use crate::capi::{ApiError, Result};

const MAX_DEPTH: usize = 64;

pub fn datatype(text: &[u8]) -> Result<Type> {
    let mut parser = Parser { rest: text };
    let datatype = parser.datatype(0)?;
    if parser.peek().is_empty() { Ok(datatype) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    rest: &'a [u8],
}

impl<'a> Parser<'a> {
    /// The next word, number or single mark. It is empty at the end.
    fn peek(&mut self) -> &'a [u8] {
        self.rest = self.rest.trim_ascii_start();
        let word = self.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
        &self.rest[..word.max(1).min(self.rest.len())]
    }

    fn expected(&self, what: &str) -> ApiError {
        let found = String::from_utf8_lossy(&self.rest[..self.rest.len().min(24)]);
        ApiError::bad_value("text", format!("expected {what} before {found:?}"))
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token.as_bytes();
        self.rest = &self.rest[if is_next { token.len() } else { 0 }..];
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn choice(&mut self, tokens: &[&str]) -> Result<usize> {
        tokens.iter().position(|token| self.accept(token)).ok_or_else(|| self.expected(&tokens.join(" or ")))
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        let token = self.peek();
        let number =
            str::from_utf8(token).ok().and_then(|text| text.parse().ok()).ok_or_else(|| self.expected("a number"))?;
        self.rest = &self.rest[token.len()..];
        Ok(number)
    }

    fn quoted(&mut self) -> Result<CString> {
        self.expect("\"")?;
        let len = self.rest.iter().position(|&byte| byte == b'"').ok_or_else(|| self.expected("a closing quote"))?;
        let text = CString::new(&self.rest[..len]).unwrap_or_default();
        self.rest = &self.rest[len + 1..];
        Ok(text)
    }

    /// `KEY value;`
    fn entry<T>(&mut self, key: &str, value: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(key)?;
        let value = value(self)?;
        self.expect(";").map(|()| value)
    }

    fn datatype(&mut self, depth: usize) -> Result<Type> {
        type Body<'a> = fn(&mut Parser<'a>, usize) -> Result<Type>;
        let composites: [(&str, Body); 7] = [
            ("H5T_STRING", Self::string),
            ("H5T_OPAQUE", Self::opaque),
            ("H5T_ENUM", Self::enumeration),
            ("H5T_COMPOUND", Self::compound),
            ("H5T_ARRAY", Self::array),
            ("H5T_VLEN", |parser, depth| Type::new(H5Tvlen_create(parser.datatype(depth)?.id()))),
            ("H5T_COMPLEX", |parser, depth| Type::new(H5Tcomplex_create(parser.datatype(depth)?.id()))),
        ];
        if depth > MAX_DEPTH {
            return Err(ApiError::bad_range("text", format!("types are nested more than {MAX_DEPTH} deep")));
        }
        let character = if c_char::MIN == 0 { Predefined::NATIVE_UCHAR } else { Predefined::NATIVE_SCHAR };
        if let Some((_, named)) =
            NAMED.iter().chain(&[("H5T_NATIVE_CHAR", character)]).find(|(name, _)| self.accept(name))
        {
            return Type::copy(named.id());
        }
        let (_, body) =
            composites.iter().find(|(name, _)| self.accept(name)).ok_or_else(|| self.expected("a datatype"))?;
        self.expect("{")?;
        let datatype = body(self, depth + 1)?;
        self.expect("}").map(|()| datatype)
    }

    fn string(&mut self, _: usize) -> Result<Type> {
        let size =
            self.entry("STRSIZE", |parser| if parser.accept("H5T_VARIABLE") { Ok(VARIABLE) } else { parser.number() })?;
        let string = Type::string(size)?;
        done(H5Tset_strpad(string.id(), self.entry("STRPAD", |parser| parser.choice(&PADDINGS))? as c_int))?;
        done(H5Tset_cset(string.id(), self.entry("CSET", |parser| parser.choice(&CHARACTER_SETS))? as c_int))?;
        // The two differ only in their padding, which has been given.
        self.entry("CTYPE", |parser| parser.choice(&["H5T_C_S1", "H5T_FORTRAN_S1"]))?;
        Ok(string)
    }

    fn opaque(&mut self, _: usize) -> Result<Type> {
        let opaque = Type::new(H5Tcreate(class::OPAQUE, self.entry("OPQ_SIZE", Self::number)?))?;
        let tag = self.entry("OPQ_TAG", Self::quoted)?;
        // SAFETY: `tag` is a string.
        done(unsafe { H5Tset_tag(opaque.id(), tag.as_ptr()) }).map(|()| opaque)
    }

    fn enumeration(&mut self, depth: usize) -> Result<Type> {
        let base = self.datatype(depth)?;
        let enumeration = Type::new(H5Tenum_create(base.id()))?;
        self.expect(";")?;
        while self.peek() != b"}" {
            let name = self.quoted()?;
            let number = self.number::<i128>()?;
            self.expect(";")?;
            let widest = if number < 0 { Predefined::NATIVE_LLONG } else { Predefined::NATIVE_ULLONG };
            let mut value = number as u64;
            // SAFETY: no integer type that has a name is wider than `value`, and `name` is a string.
            unsafe {
                done(H5Tconvert(widest.id(), base.id(), 1, (&raw mut value).cast(), ptr::null_mut(), H5P_DEFAULT))?;
                done(H5Tenum_insert(enumeration.id(), name.as_ptr(), (&raw const value).cast()))?;
            }
        }
        Ok(enumeration)
    }

    /// A member without an offset follows the others.
    fn compound(&mut self, depth: usize) -> Result<Type> {
        let mut members = Vec::new();
        let mut end = 0;
        while self.peek() != b"}" {
            let datatype = self.datatype(depth)?;
            let name = self.quoted()?;
            let offset: size_t = if self.accept(":") { self.number()? } else { end };
            self.expect(";")?;
            end = end.max(offset.saturating_add(datatype.size()?));
            members.push(Member { name, offset, datatype });
        }
        Type::of_members(end.max(1), &members)
    }

    fn array(&mut self, depth: usize) -> Result<Type> {
        let mut dims: Vec<hsize_t> = Vec::new();
        while self.accept("[") {
            dims.push(self.number()?);
            self.expect("]")?;
        }
        let base = self.datatype(depth)?;
        // SAFETY: the rank is the length of `dims`.
        Type::new(unsafe { H5Tarray_create2(base.id(), dims.len() as c_uint, dims.as_ptr()) })
    }
}
