"""The Streamlit dashboard. Its pages show what `diagnostics` works out, and hold no logic of their own."""
