//! `truepow verify`, which is not written yet.
