//! `truepow bench`, which is not written yet.
