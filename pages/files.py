import streamlit as st

from rollout_core.ui.files import address, detail, tree, unused, upload
from rollout_core.ui.origin import show_origin
from rollout_core.ui.view import current_view

view = current_view()
show_origin(view)
if name := address.chosen_file():
    detail.show(view, name)
else:
    header = st.container(horizontal=True, vertical_alignment="center")
    with st.container():  # notices come and go under Follow, and a tree that moved would lose its scroll
        upload.show_outcome(view)
        unused.warn_of_gaps(view)
    tree.show(view, header)
    upload.show_form(view, header)
    unused.show(view)
