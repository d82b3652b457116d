//! `truepow export`, which is not written yet.
