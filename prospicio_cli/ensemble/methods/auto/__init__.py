"""The method that averages several combiners by how they do on held-out rows."""
