"""The Streamlit parts that the pages lay out."""
