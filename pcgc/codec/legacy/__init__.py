"""Reads the records of format 2. Only the decoder's choice by the version imports it."""
