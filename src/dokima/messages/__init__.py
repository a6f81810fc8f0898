"""The texts in chats and in definitions of tools, in every vendor's form."""
