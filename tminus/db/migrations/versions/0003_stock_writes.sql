-- While `stock_sent`, the count that was sent. Whatever is booked after it must wait for a write of its own.
ALTER TABLE mirrors ADD sent_on_hand integer;
