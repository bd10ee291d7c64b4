"""What a monitor stores: the database and the state folder."""
