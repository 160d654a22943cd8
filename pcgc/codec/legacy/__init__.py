"""The record coder of format 2, which is kept so that its streams decode. Nothing new imports it."""
